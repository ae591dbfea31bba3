#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace lakeload {

// A number as people and spreadsheets write it: "1,234.5", "1.234,5", "1 234", "(7.25)" or "7.25-".
struct LocalNumber {
  std::string plain;  // As NumberText reads it.
  bool has_fraction = false;
  bool may_be_code = false;  // As "123 456 789", "10.100.200.123" and "(1)" may.

  // Nothing unless the text is a number under this decimal mark, which is '.' or ','.
  static std::optional<LocalNumber> Parse(std::string_view text, char decimal_mark);
};

// Whether the text is a number with a currency or a unit beside it, such as "$19.90", "5%" or "12 kg".
bool IsNumberWithUnit(std::string_view text);

}  // namespace lakeload
