#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "expression/big_integer.h"
#include "expression/operators.h"
#include "expression/value.h"

// Python's bool, int, float and Decimal: their arithmetic, their order, and the conversions among them.
namespace lakeload::python {

// For both, the divisor must be positive.
constexpr int64_t FloorDivide(int64_t number, int64_t divisor) {
  return number / divisor - (number % divisor < 0 ? 1 : 0);
}
constexpr int64_t FloorModulo(int64_t number, int64_t divisor) {
  return number % divisor + (number % divisor < 0 ? divisor : 0);
}

Value CalculateNumbers(Operator op, const Value& left, const Value& right, Arena& arena);
// For kAdd, kSubtract and kInvert.
Value CalculateUnary(Operator op, const Value& operand, Arena& arena);

// Exact, whatever the two types.
std::partial_ordering CompareNumbers(const Value& left, const Value& right);

BigInteger ToBigInteger(const Value& integer);
Value FromBigInteger(const BigInteger& integer, Arena& arena);

// What float() and int() make of a number.
double ToDouble(const Value& number);
Value Truncate(const Value& number, Arena& arena);

// The text must be a JSON number, NaN or Infinity.
double NearestDouble(std::string_view text);
// What float() and int() make of a string; nothing where they would raise.
std::optional<double> ParseFloat(std::string_view text);
std::optional<Value> ParseInt(std::string_view text, int base, Arena& arena);

// As repr() writes it.
std::string FloatText(double number);

}  // namespace lakeload::python
