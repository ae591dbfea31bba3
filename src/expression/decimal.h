#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "expression/value.h"

namespace lakeload::python {

enum class Rounding : uint8_t { kHalfEven, kHalfUp, kHalfDown, kUp, kDown, kCeiling, kFloor };

// A finite number of Python's decimal module: digits * 10^exponent. Arithmetic is that of the default context.
struct Decimal {
  static constexpr int64_t kPrecision = 28;

  bool negative = false;
  std::string digits = "0";  // With no zero in front.
  int64_t exponent = 0;

  // A JSON number.
  static Decimal Parse(std::string_view text);
  // An int or a Decimal.
  static Decimal Of(const Value& number);

  // As str() writes it, which is a JSON number too.
  std::string Text() const;
  Value ToValue(Arena& arena) const { return {.kind = Kind::kDecimal, .text = arena.Keep(Text())}; }

  bool is_zero() const { return digits == "0"; }
  // How many of the digits stand before the point; negative if zeros follow it first.
  int64_t point() const { return exponent + std::ssize(digits); }

  Decimal Rescaled(int64_t new_exponent, Rounding rounding = Rounding::kHalfEven) const;
  Decimal Rounded(int64_t precision = kPrecision) const;
  // Without zeros at the end, as far as the exponent stays within `max_exponent`.
  Decimal Trimmed(int64_t max_exponent = INT64_MAX) const;

  Decimal Plus(const Decimal& other) const;
  Decimal Times(const Decimal& other, int64_t precision = kPrecision) const;
  // For these two, the divisor must not be zero.
  Decimal Over(const Decimal& divisor, int64_t precision = kPrecision) const;
  // The whole quotient, rounded towards zero, and the remainder.
  std::pair<Decimal, Decimal> Divide(const Decimal& divisor) const;
  Decimal Power(const Decimal& power) const;
};

}  // namespace lakeload::python
