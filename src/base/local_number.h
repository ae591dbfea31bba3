#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"

namespace lakeload {

// A number as people and spreadsheets write it: "1,234.5", "1.234,5", "1 234", "(7.25)" or "7.25-".
struct LocalNumber {
  std::string plain;  // As NumberText reads it.
  bool has_fraction = false;
  bool may_be_code = false;  // As "123 456 789", "10.100.200.123", "101,102" and "(1)" may.

  // Nothing unless the text is a number under this decimal mark, which is '.' or ','.
  static std::optional<LocalNumber> Parse(std::string_view text, char decimal_mark);
};

// Whether a plain number is such as "1.200", which is another number under a decimal comma.
inline bool PointMayPartThousands(std::string_view text) {
  if (text.size() < 5 || text[text.size() - 4] != '.') return false;
  if (text[0] == '-') text.remove_prefix(1);
  return text.size() >= 5 && text.size() <= 7 && text[0] >= '1' && text[0] <= '9' && IsDigit(text[text.size() - 3]) &&
         IsDigit(text[text.size() - 2]);
}

// Whether the text is a number with a currency or a unit beside it, such as "$19.90", "5%" or "12 kg".
bool IsNumberWithUnit(std::string_view text);

}  // namespace lakeload
