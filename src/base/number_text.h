#pragma once

#include <algorithm>
#include <charconv>
#include <compare>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace lakeload {

using Int128 = __int128;

// A decimal number of any length, looked at exactly. It views the text that it was parsed from.
class NumberText {
 public:
  // Accepts [+-]digits[.digits][e[+-]digits], with a digit on at least one side of the point.
  static std::optional<NumberText> Parse(std::string_view text);

  // How many digits the value needs before and after the point.
  int64_t whole_digits() const { return std::max<int64_t>(point_, 0); }
  int64_t places() const { return std::max<int64_t>(digit_count() - point_, 0); }

  bool is_positive() const { return !negative_ && digit_count() > 0; }

  // The value times 10^scale. Needs places() <= scale and whole_digits() + scale <= 38.
  Int128 Scaled(int scale) const;

  // `divisor` must be positive, with at most 36 significant digits.
  bool IsMultipleOf(const NumberText& divisor) const;

  // Whether the nearest double prints as this same value.
  bool SurvivesDouble() const;

  // The same text for all spellings of a value.
  std::string Canonical() const;

  int64_t digit_count() const { return static_cast<int64_t>(head_.size() + tail_.size()); }
  std::strong_ordering Compare(const NumberText& other) const;

 private:
  int Digit(int64_t index) const;

  // The value is 0.<head_><tail_> * 10^point_, with no zero at either end of the digits.
  bool negative_ = false;
  std::string_view head_;
  std::string_view tail_;
  int64_t point_ = 0;
};

// The commonest kind of number: JSON's grammar, no exponent, and at most 18 digits. Its value is digits / 10^places.
struct ShortNumber {
  int64_t digits = 0;
  int64_t places = 0;  // As wide as its neighbour, or copying the two just after they are set stalls the processor.

  // Nothing for any other text, and for a negative zero.
  [[gnu::always_inline]] static std::optional<ShortNumber> Parse(std::string_view text) {
    const bool negative = text.starts_with('-');
    text.remove_prefix(negative ? 1 : 0);
    if (text.empty() || text.size() > 18) return std::nullopt;
    ShortNumber number;
    for (size_t at = 0; at < text.size(); ++at) {
      if (const unsigned digit = static_cast<unsigned char>(text[at]) - '0'; digit <= 9) {
        number.digits = number.digits * 10 + digit;
      } else if (text[at] == '.' && number.places == 0 && at > 0 && at + 1 < text.size()) {
        number.places = static_cast<int64_t>(text.size() - at - 1);
      } else {
        return std::nullopt;
      }
    }
    if ((text[0] == '0' && text.size() > 1 && text[1] != '.') || (negative && number.digits == 0)) return std::nullopt;
    if (negative) number.digits = -number.digits;
    return number;
  }
};

template <typename Integer>
std::optional<Integer> IntegerOf(std::string_view text) {
  Integer value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

// The number whose digits, each from 0 to 9, are these bytes in the order of memory.
inline uint64_t ValueOfEightDigits(uint64_t eight) {
  eight = (eight * 10 + (eight >> 8)) & 0x00FF00FF00FF00FF;
  eight = (eight * 100 + (eight >> 16)) & 0x0000FFFF0000FFFF;
  return (eight * 10'000 + (eight >> 32)) & 0xFFFFFFFF;
}

// The value of 1 to 19 digits, taken eight at a time. Nothing for any other text.
inline std::optional<uint64_t> ParseDigits(std::string_view text) {
  if (text.empty() || text.size() > 19) return std::nullopt;
  uint64_t value = 0;
  for (uint64_t eight = 0; text.size() >= sizeof(eight); text.remove_prefix(sizeof(eight))) {
    std::memcpy(&eight, text.data(), sizeof(eight));
    eight ^= 0x3030303030303030;
    if (((eight | (eight + 0x0606060606060606)) & 0xF0F0F0F0F0F0F0F0) != 0) return std::nullopt;
    value = value * 100'000'000 + ValueOfEightDigits(eight);
  }
  for (const char c : text) {
    if (c < '0' || c > '9') return std::nullopt;
    value = value * 10 + (c - '0');
  }
  return value;
}

// JSON's grammar, which allows no plus sign, leading zero or bare point.
bool IsJsonNumber(std::string_view text);

// Whether the text, as "007" or "-01.5" does, starts with a zero that a number would not keep.
bool HasLeadingZero(std::string_view text);
// A JSON number as Python prints the Decimal of it: "1.50" stays, and "1e3" is "1E+3".
std::string PythonDecimalText(std::string_view number);
// The same for digits * 10^exponent. The digits have no leading zero.
std::string PythonDecimalText(bool is_negative, std::string digits, int64_t exponent);

}  // namespace lakeload
