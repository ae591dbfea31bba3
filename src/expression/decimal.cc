#include "expression/decimal.h"

#include <algorithm>
#include <bit>

#include "base/number_text.h"
#include "expression/big_integer.h"

namespace lakeload::python {
namespace {

// Well inside the default context's range, where Python would start to lose digits or overflow.
constexpr int64_t kMaxExponent = 900'000;

[[noreturn]] void RaiseOutOfScale() { Raise("a Decimal is too large or too small to calculate with"); }

BigInteger Coefficient(const Decimal& number, int64_t exponent) { return BigInteger(number.Rescaled(exponent).digits); }

bool RoundsAway(Rounding rounding, bool negative, char last_kept, std::string_view dropped) {
  const bool has_tail = dropped.find_first_not_of('0', 1) != std::string_view::npos;
  if (dropped[0] == '0' && !has_tail) return false;
  if (rounding >= Rounding::kUp)
    return rounding == Rounding::kUp || rounding == (negative ? Rounding::kFloor : Rounding::kCeiling);
  if (dropped[0] != '5' || has_tail) return dropped[0] >= '5';
  return rounding == Rounding::kHalfUp || (rounding == Rounding::kHalfEven && (last_kept - '0') % 2 == 1);
}

// Most numbers fit a machine word, where arithmetic needs no BigInteger.
std::optional<int64_t> ShortCoefficient(const Decimal& number, size_t max_digits) {
  return number.digits.size() <= max_digits ? IntegerOf<int64_t>(number.digits) : std::nullopt;
}

// The whole quotient, and whether it is exact.
std::pair<std::string, bool> DivideDigits(std::string digits, const Decimal& divisor) {
  const std::optional<int64_t> word = ShortCoefficient(divisor, 17);
  if (!word) {
    const auto [whole, rest] = BigInteger(digits).Divide(BigInteger(divisor.digits));
    return {whole.Text(), rest.is_zero()};
  }
  int64_t rest = 0;
  for (char& digit : digits) {
    rest = rest * 10 + (digit - '0');
    digit = static_cast<char>('0' + rest / *word);
    rest %= *word;
  }
  return {digits.substr(std::min(digits.find_first_not_of('0'), digits.size() - 1)), rest == 0};
}

}  // namespace

Decimal Decimal::Parse(std::string_view text) {
  Decimal number{.negative = text.starts_with('-'), .digits = ""};
  text.remove_prefix(number.negative ? 1 : 0);
  if (const size_t mark = text.find_first_of("eE"); mark != std::string_view::npos) {
    const std::optional<int32_t> exponent = IntegerOf<int32_t>(text.substr(mark + (text[mark + 1] == '+' ? 2 : 1)));
    if (!exponent) RaiseOutOfScale();
    number.exponent = *exponent;
    text = text.substr(0, mark);
  }
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '.') {
      number.exponent -= static_cast<int64_t>(text.size() - at - 1);
    } else if (text[at] != '0' || !number.digits.empty()) {
      number.digits += text[at];
    }
  }
  if (number.digits.empty()) number.digits = "0";
  return number;
}

Decimal Decimal::Of(const Value& number) {
  return number.is_small_int() ? Parse(std::to_string(number.integer)) : Parse(number.text);
}

std::string Decimal::Text() const { return PythonDecimalText(negative, digits, exponent); }

Decimal Decimal::Rescaled(int64_t new_exponent, Rounding rounding) const {
  if (is_zero()) return {negative, digits, new_exponent};
  if (new_exponent <= exponent) {
    if (exponent - new_exponent > kMaxExponent) RaiseOutOfScale();
    return {negative, digits + std::string(exponent - new_exponent, '0'), new_exponent};
  }
  const int64_t kept_count = point() - new_exponent;
  // The zero in front takes a carry.
  std::string kept = "0" + digits.substr(0, std::max<int64_t>(kept_count, 0));
  if (RoundsAway(rounding, negative, kept.back(),
                 kept_count < 0 ? "01" : std::string_view(digits).substr(kept_count))) {
    auto digit = kept.rbegin();
    while (*digit == '9') *digit++ = '0';
    ++*digit;
  }
  if (kept.size() > 1 && kept[0] == '0') kept.erase(0, 1);
  return {negative, std::move(kept), new_exponent};
}

Decimal Decimal::Rounded(int64_t precision) const {
  if (std::abs(point()) > kMaxExponent) RaiseOutOfScale();
  // A carry makes one digit too many, which the second round takes off.
  return std::ssize(digits) <= precision ? *this : Rescaled(point() - precision).Rounded(precision);
}

Decimal Decimal::Trimmed(int64_t max_exponent) const {
  Decimal trimmed = *this;
  for (; trimmed.exponent < max_exponent && trimmed.digits.size() > 1 && trimmed.digits.back() == '0';
       ++trimmed.exponent)
    trimmed.digits.pop_back();
  return trimmed;
}

Decimal Decimal::Plus(const Decimal& other) const {
  const int64_t common = std::min(exponent, other.exponent);
  const Decimal left = Rescaled(common);
  const Decimal right = other.Rescaled(common);
  const std::optional<int64_t> a = ShortCoefficient(left, 18);
  const std::optional<int64_t> b = ShortCoefficient(right, 18);
  const bool adds = negative == other.negative;
  Decimal sum = Parse(a && b ? std::to_string(adds ? *a + *b : *a - *b)
                      : adds ? (BigInteger(left.digits) + BigInteger(right.digits)).Text()
                             : (BigInteger(left.digits) - BigInteger(right.digits)).Text());
  sum.negative = sum.is_zero() ? negative && other.negative : sum.negative != negative;
  sum.exponent = common;
  return sum.Rounded();
}

Decimal Decimal::Times(const Decimal& other, int64_t precision) const {
  const std::optional<int64_t> a = ShortCoefficient(*this, 17);
  const std::optional<int64_t> b = a ? ShortCoefficient(other, 18 - digits.size()) : std::nullopt;
  std::string product = b ? std::to_string(*a * *b) : (BigInteger(digits) * BigInteger(other.digits)).Text();
  return Decimal{negative != other.negative, std::move(product), exponent + other.exponent}.Rounded(precision);
}

Decimal Decimal::Over(const Decimal& divisor, int64_t precision) const {
  const int64_t ideal = exponent - divisor.exponent;
  if (is_zero()) return Decimal{negative != divisor.negative, "0", ideal}.Rounded();
  const int64_t shift = std::max<int64_t>(std::ssize(divisor.digits) - std::ssize(digits) + precision + 1, 0);
  const auto [whole, is_exact] = DivideDigits(Rescaled(exponent - shift).digits, divisor);
  // One more digit says whether anything was left over, so that it is not rounded as a tie.
  const Decimal quotient{negative != divisor.negative, whole + (is_exact ? "0" : "1"), ideal - shift - 1};
  return quotient.Trimmed(ideal).Rounded(precision);
}

std::pair<Decimal, Decimal> Decimal::Divide(const Decimal& divisor) const {
  const int64_t common = std::min(exponent, divisor.exponent);
  const auto [whole, rest] = Coefficient(*this, common).Divide(Coefficient(divisor, common));
  const Decimal quotient{negative != divisor.negative, whole.Text(), 0};
  if (quotient.point() > kPrecision) Raise("the whole quotient of two Decimals has more than {} digits", kPrecision);
  return {quotient, Decimal{negative, rest.Text(), common}.Rounded()};
}

Decimal Decimal::Power(const Decimal& power) const {
  if (!power.is_zero() && power.Trimmed().exponent < 0) Raise("lakeload can raise a Decimal only to a whole power");
  const std::string count_digits = power.Rescaled(0).digits;
  const uint32_t count = IntegerOf<uint32_t>(count_digits).value();
  if (is_zero() && (count == 0 || power.negative)) Raise("a Decimal zero can be raised only to a positive power");
  if (count == 0) return {.digits = "1"};
  if (is_zero()) return {.negative = negative && count % 2 == 1};
  // Python's last digit depends on these spare digits, and on the order of the multiplications.
  const int64_t precision = kPrecision + std::ssize(count_digits) + (power.negative ? 3 : 2);
  const Decimal base = power.negative ? Decimal{.digits = "1"}.Over(*this, precision) : *this;
  Decimal result = base;
  for (uint32_t bit = std::bit_floor(count) >> 1; bit != 0; bit >>= 1) {
    result = result.Times(result, precision);
    if ((count & bit) != 0) result = result.Times(base, precision);
  }
  return result.Rounded();
}

}  // namespace lakeload::python
