#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "expression/value.h"

namespace lakeload::python {

// How to write a value: what a format in an f-string, or one after a percent sign, asks for. Zero is "not given".
struct Layout {
  std::string_view fill = " ";
  char align = 0;
  char sign = 0;
  bool drops_sign_of_zero = false;
  bool is_alternate = false;
  bool groups_padding = false;  // Zeros in front get separators too.
  int64_t width = 0;
  char separator = 0;
  std::optional<int64_t> precision;
  char type = 0;

  // The type must suit the value, which for WriteInt is one of "bdoxX". Its precision is the least count of digits.
  std::string WriteText(std::string_view text) const;
  std::string WriteInt(const Value& integer) const;
  std::string WriteFloat(double number) const;
  std::string WriteDecimal(const Value& decimal) const;
};

// Takes a width or a precision from the start of `text`, if it starts with digits.
std::optional<int64_t> TakeCount(std::string_view& text);
int64_t CheckedCount(int64_t count);

}  // namespace lakeload::python
