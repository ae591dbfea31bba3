#include "expression/numbers.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <unicode/uchar.h>

#include "base/number_text.h"
#include "base/text.h"
#include "expression/decimal.h"
#include "expression/unicode.h"

namespace lakeload::python {
namespace {

// simpleeval's limits.
constexpr int64_t kMaxPower = 4'000'000;
constexpr int64_t kMaxShift = 10'000;

// Enough to write any double, and any number halfway between two, exactly.
constexpr int kExactPlaces = 1100;

bool FitsDouble(const Value& integer) {
  constexpr int64_t kLimit = int64_t{1} << 53;
  return integer.is_small_int() && integer.integer >= -kLimit && integer.integer <= kLimit;
}

double ApproximateValue(const Value& number) {
  if (number.is_small_int()) return static_cast<double>(number.integer);
  return number.Is(Kind::kFloat) ? number.real : NearestDouble(number.text);
}

std::string ExactText(const Value& number) {
  if (number.Is(Kind::kFloat)) return std::format("{:.{}f}", number.real, kExactPlaces);
  return number.is_small_int() ? std::to_string(number.integer) : std::string(number.text);
}

Value FloatPower(double base, double exponent) {
  if (base == 0 && exponent < 0) Raise("zero cannot be raised to a negative power");
  if (base < 0 && std::isfinite(exponent) && exponent != std::floor(exponent))
    Raise("a negative number cannot be raised to a fractional power");
  const double power = std::pow(base, exponent);
  if (std::isinf(power)) Raise("the power is too large for a float");
  return Float(power);
}

Value CalculateFloats(Operator op, double left, double right) {
  if (op == Operator::kAdd) return Float(left + right);
  if (op == Operator::kSubtract) return Float(left - right);
  if (op == Operator::kMultiply) return Float(left * right);
  if (op == Operator::kDivide) return Float(left / right);
  if (op == Operator::kPower) return FloatPower(left, right);
  const double rest = std::fmod(left, right);
  const bool wraps = rest != 0 && (rest < 0) != (right < 0);
  if (op == Operator::kModulo) return Float(rest == 0 ? std::copysign(0.0, right) : wraps ? rest + right : rest);
  const double quotient = (left - rest) / right - (wraps ? 1 : 0);
  if (quotient == 0) return Float(std::copysign(0.0, left / right));
  return Float(std::floor(quotient) + (quotient - std::floor(quotient) > 0.5 ? 1 : 0));
}

Decimal CalculateDecimals(Operator op, const Decimal& left, Decimal right) {
  if (op == Operator::kSubtract) right.negative = !right.negative;
  if (op == Operator::kAdd || op == Operator::kSubtract) return left.Plus(right);
  if (op == Operator::kMultiply) return left.Times(right);
  if (op == Operator::kDivide) return left.Over(right);
  if (op == Operator::kPower) return left.Power(right);
  return op == Operator::kFloorDivide ? left.Divide(right).first : left.Divide(right).second;
}

// Nothing if it needs more than 64 bits, or is not worth a fast path.
std::optional<int64_t> CalculateSmall(Operator op, int64_t left, int64_t right) {
  int64_t result = 0;
  if (op == Operator::kAdd && !__builtin_add_overflow(left, right, &result)) return result;
  if (op == Operator::kSubtract && !__builtin_sub_overflow(left, right, &result)) return result;
  if (op == Operator::kMultiply && !__builtin_mul_overflow(left, right, &result)) return result;
  if (op == Operator::kFloorDivide && right > 0) return FloorDivide(left, right);
  if (op == Operator::kModulo && right > 0) return FloorModulo(left, right);
  if (op == Operator::kShiftRight && right < 64) return left >> right;
  if (op == Operator::kBitAnd) return left & right;
  if (op == Operator::kBitOr) return left | right;
  if (op == Operator::kBitXor) return left ^ right;
  return std::nullopt;
}

BigInteger CalculateBig(Operator op, const BigInteger& left, const Value& right_value) {
  if (op == Operator::kPower) return left.Power(right_value.integer);
  if (op == Operator::kShiftLeft) return left * BigInteger(2).Power(right_value.integer);
  if (op == Operator::kShiftRight) return left.Divide(BigInteger(2).Power(right_value.integer)).first;
  const BigInteger right = ToBigInteger(right_value);
  if (op == Operator::kAdd) return left + right;
  if (op == Operator::kSubtract) return left - right;
  if (op == Operator::kMultiply) return left * right;
  if (op == Operator::kFloorDivide) return left.Divide(right).first;
  if (op == Operator::kModulo) return left.Divide(right).second;
  if (op == Operator::kBitAnd) return left & right;
  return left + right - (left & right) * BigInteger(op == Operator::kBitOr ? 1 : 2);
}

Value CalculateInts(Operator op, const Value& left, const Value& right, Arena& arena) {
  if (op == Operator::kDivide) {
    if (FitsDouble(left) && FitsDouble(right)) return Float(ToDouble(left) / ToDouble(right));
    const double quotient = NearestDouble(Decimal::Of(left).Over(Decimal::Of(right), kExactPlaces).Text());
    if (std::isinf(quotient)) Raise("the quotient is too large for a float");
    return Float(quotient);
  }
  if (op == Operator::kPower && right.integer < 0) return FloatPower(ToDouble(left), ToDouble(right));
  if ((op == Operator::kShiftLeft || op == Operator::kShiftRight) &&
      (!right.is_small_int() || right.integer < 0 || right.integer > kMaxShift))
    Raise("a shift must be by 0 to {} bits", WithCommas(kMaxShift));
  if (left.is_small_int() && right.is_small_int()) {
    if (const std::optional<int64_t> result = CalculateSmall(op, left.integer, right.integer))
      return op >= Operator::kBitAnd && left.Is(Kind::kBool) && right.Is(Kind::kBool) ? Bool(*result != 0)
                                                                                      : Int(*result);
  }
  return FromBigInteger(CalculateBig(op, ToBigInteger(left), right), arena);
}

// In lower case, without the space around it, and with the digits of all scripts as ASCII.
std::string PlainNumeral(std::string_view text) {
  if (IsAscii(text)) {
    constexpr std::string_view kSpace = " \t\n\v\f\r";
    text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
    return Lower(text.substr(0, text.find_last_not_of(kSpace) + 1));
  }
  std::string plain;
  for (const Character& character : Characters(text)) {
    const int digit = u_charDigitValue(character.code);
    const char other = IsSpace(character.code) ? ' ' : '?';
    plain += character.code < 0x80 ? character.text[0] : digit >= 0 ? static_cast<char>('0' + digit) : other;
  }
  return PlainNumeral(plain);
}

int DigitValue(char c) { return IsDigit(c) ? c - '0' : c >= 'a' && c <= 'z' ? c - 'a' + 10 : INT32_MAX; }

// False unless each stands between two digits.
bool DropUnderscores(std::string& numeral, int base) {
  for (size_t at = numeral.find('_'); at != std::string::npos; at = numeral.find('_', at + 1)) {
    if (at == 0 || DigitValue(numeral[at - 1]) >= base || DigitValue(numeral[at + 1]) >= base) return false;
  }
  std::erase(numeral, '_');
  return true;
}

// True if it was a minus.
bool DropSign(std::string& numeral) {
  const bool negative = numeral.starts_with('-');
  if (negative || numeral.starts_with('+')) numeral.erase(0, 1);
  return negative;
}

}  // namespace

Value CalculateNumbers(Operator op, const Value& left, const Value& right, Arena& arena) {
  const bool has_float = left.Is(Kind::kFloat) || right.Is(Kind::kFloat);
  const bool has_decimal = left.Is(Kind::kDecimal) || right.Is(Kind::kDecimal);
  if ((has_float && has_decimal) || ((has_float || has_decimal) && op > Operator::kPower))
    RaiseOperands(op, left, right);
  if (op >= Operator::kDivide && op <= Operator::kModulo && !IsTruthy(right)) Raise("division by zero");
  if (op == Operator::kPower &&
      (std::abs(ApproximateValue(left)) > kMaxPower || std::abs(ApproximateValue(right)) > kMaxPower))
    Raise("stream maps do not allow ** on numbers beyond {}", WithCommas(kMaxPower));
  if (has_float) return CalculateFloats(op, ToDouble(left), ToDouble(right));
  if (has_decimal) return CalculateDecimals(op, Decimal::Of(left), Decimal::Of(right)).ToValue(arena);
  return CalculateInts(op, left, right, arena);
}

Value CalculateUnary(Operator op, const Value& operand, Arena& arena) {
  const bool negates = op == Operator::kSubtract;
  if (operand.is_int()) {
    if (op == Operator::kInvert) return CalculateInts(Operator::kSubtract, Int(-1), operand, arena);
    return CalculateInts(op, Int(0), operand, arena);
  }
  if (op == Operator::kInvert || !operand.Is(Kind::kFloat, Kind::kDecimal, Kind::kTimeDelta))
    Raise("{} cannot be put before {}", SymbolOf(op), Described(operand));
  if (operand.Is(Kind::kFloat)) return Float(negates ? -operand.real : operand.real);
  if (operand.Is(Kind::kTimeDelta)) return Calculate(Operator::kMultiply, operand, Int(negates ? -1 : 1), arena);
  Decimal number = Decimal::Of(operand).Rounded();
  number.negative = number.negative != negates && !number.is_zero();
  return number.ToValue(arena);
}

std::partial_ordering CompareNumbers(const Value& left, const Value& right) {
  if (left.is_small_int() && right.is_small_int()) return left.integer <=> right.integer;
  // Rounding keeps the order, so only a tie needs a closer look.
  const std::partial_ordering order = ApproximateValue(left) <=> ApproximateValue(right);
  const auto is_exact = [](const Value& number) { return number.Is(Kind::kFloat) || FitsDouble(number); };
  if (order != 0 || (is_exact(left) && is_exact(right))) return order;
  if (left.Is(Kind::kFloat) && std::isinf(left.real)) return left.real <=> 0.0;
  if (right.Is(Kind::kFloat) && std::isinf(right.real)) return 0.0 <=> right.real;
  const std::string left_text = ExactText(left);
  const std::string right_text = ExactText(right);
  return NumberText::Parse(left_text).value().Compare(NumberText::Parse(right_text).value());
}

BigInteger ToBigInteger(const Value& integer) {
  return integer.is_small_int() ? BigInteger(integer.integer) : BigInteger(integer.text);
}

Value FromBigInteger(const BigInteger& integer, Arena& arena) {
  return FromJsonNumber(arena.Keep(integer.Text()), false);
}

double ToDouble(const Value& number) {
  const double real = ApproximateValue(number);
  if (number.Is(Kind::kBigInt) && std::isinf(real)) Raise("an int is too large for a float");
  return real;
}

Value Truncate(const Value& number, Arena& arena) {
  if (number.is_int()) return number.Is(Kind::kBool) ? Int(number.integer) : number;
  if (number.Is(Kind::kDecimal)) {
    Decimal whole = Decimal::Of(number).Rescaled(0, Rounding::kDown);
    return FromJsonNumber(arena.Keep(whole.Text()), false);
  }
  if (!std::isfinite(number.real)) Raise("NaN and infinity cannot be made an int");
  if (std::abs(number.real) < 1e18) return Int(static_cast<int64_t>(number.real));
  return FromJsonNumber(arena.Keep(std::format("{:.0f}", number.real)), false);
}

double NearestDouble(std::string_view text) {
  double number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ec != std::errc::result_out_of_range) return number;
  number = NumberText::Parse(text).value().whole_digits() > 0 ? HUGE_VAL : 0.0;
  return text.starts_with('-') ? -number : number;
}

std::optional<double> ParseFloat(std::string_view text) {
  std::string numeral = PlainNumeral(text);
  const bool negative = DropSign(numeral);
  if (!DropUnderscores(numeral, 10) || numeral.starts_with('-') || numeral.starts_with('+')) return std::nullopt;
  if (numeral != "inf" && numeral != "infinity" && numeral != "nan" && !NumberText::Parse(numeral)) return std::nullopt;
  return negative ? -NearestDouble(numeral) : NearestDouble(numeral);
}

std::optional<Value> ParseInt(std::string_view text, int base, Arena& arena) {
  if (const std::optional<int64_t> plain = base == 10 ? IntegerOf<int64_t>(text) : std::nullopt) return Int(*plain);
  std::string numeral = PlainNumeral(text);
  const bool negative = DropSign(numeral);
  const int marked = numeral.starts_with("0x") ? 16 : numeral.starts_with("0o") ? 8 : numeral.starts_with("0b") ? 2 : 0;
  if (marked != 0 && (base == 0 || base == marked)) {
    base = marked;
    numeral.erase(0, numeral[2] == '_' ? 3 : 2);
  } else if (base == 0) {
    base = 10;
    if (numeral.starts_with('0') && numeral.find_first_not_of("0_") != std::string::npos) return std::nullopt;
  }
  if (!DropUnderscores(numeral, base) || numeral.empty()) return std::nullopt;
  if (std::ranges::any_of(numeral, [&](char c) { return DigitValue(c) >= base; })) return std::nullopt;
  constexpr size_t kDigitsAtOnce = 12;  // 36^12 fits 63 bits.
  BigInteger number;
  for (size_t at = 0; at < numeral.size(); at += kDigitsAtOnce) {
    int64_t part = 0;
    int64_t scale = 1;
    for (const char c : std::string_view(numeral).substr(at, kDigitsAtOnce)) {
      part = part * base + DigitValue(c);
      scale *= base;
    }
    number = number * BigInteger(scale) + BigInteger(negative ? -part : part);
  }
  return FromBigInteger(number, arena);
}

std::string FloatText(double number) {
  if (std::isnan(number)) return "nan";
  const bool is_plain = number == 0 || (std::abs(number) >= 1e-4 && std::abs(number) < 1e16);
  std::array<char, 32> buffer{};
  const std::chars_format format = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  const std::string text(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), number, format).ptr);
  return is_plain && !text.contains('.') ? text + ".0" : text;
}

}  // namespace lakeload::python
