#include "base/number_text.h"

#include <charconv>
#include <format>

#include "base/text.h"

namespace lakeload {
namespace {

inline std::string_view TakeDigits(std::string_view& text) {
  size_t count = 0;
  while (count < text.size() && IsDigit(text[count])) ++count;
  const std::string_view digits(text.begin(), text.begin() + count);
  text.remove_prefix(count);
  return digits;
}

bool TakeEither(std::string_view& text, char a, char b) {
  if (text.empty() || (text[0] != a && text[0] != b)) return false;
  text.remove_prefix(1);
  return true;
}

// Zero when there is none; nothing when it is malformed. Absurd exponents are capped, far beyond any type's range.
std::optional<int64_t> TakeExponent(std::string_view& text) {
  if (!TakeEither(text, 'e', 'E')) return 0;
  const bool negative = text.starts_with('-');
  TakeEither(text, '+', '-');
  const std::string_view digits = TakeDigits(text);
  if (digits.empty()) return std::nullopt;
  int64_t exponent = 0;
  for (const char digit : digits) exponent = std::min<int64_t>(exponent * 10 + (digit - '0'), int64_t{1} << 40);
  return negative ? -exponent : exponent;
}

}  // namespace

std::optional<NumberText> NumberText::Parse(std::string_view text) {
  NumberText number;
  number.negative_ = text.starts_with('-');
  TakeEither(text, '+', '-');
  std::string_view head = TakeDigits(text);
  std::string_view tail = TakeEither(text, '.', '.') ? TakeDigits(text) : std::string_view();
  const std::optional<int64_t> exponent = text.empty() ? 0 : TakeExponent(text);
  if ((head.empty() && tail.empty()) || !exponent || !text.empty()) return std::nullopt;

  while (head.starts_with('0')) head.remove_prefix(1);
  number.point_ = std::ssize(head) + *exponent;
  for (; head.empty() && tail.starts_with('0'); --number.point_) tail.remove_prefix(1);
  while (tail.ends_with('0')) tail.remove_suffix(1);
  while (tail.empty() && head.ends_with('0')) head.remove_suffix(1);
  if (head.empty() && tail.empty()) return NumberText();
  number.head_ = head;
  number.tail_ = tail;
  return number;
}

int NumberText::Digit(int64_t index) const {
  if (index >= digit_count()) return 0;
  return (index < std::ssize(head_) ? head_[index] : tail_[index - head_.size()]) - '0';
}

Int128 NumberText::Scaled(int scale) const {
  Int128 value = 0;
  for (int64_t index = 0; index < point_ + scale; ++index) value = value * 10 + Digit(index);
  return negative_ ? -value : value;
}

bool NumberText::IsMultipleOf(const NumberText& divisor) const {
  if (digit_count() == 0) return true;
  const int64_t shift = (point_ - digit_count()) - (divisor.point_ - divisor.digit_count());
  if (shift < 0) return false;
  Int128 modulus = 0;
  for (int64_t index = 0; index < divisor.digit_count(); ++index) modulus = modulus * 10 + divisor.Digit(index);
  if (modulus == 1) return true;
  // Zeros only add factors of 2 and 5, of which the modulus has fewer than 128.
  Int128 remainder = 0;
  const int64_t length = digit_count() + std::min<int64_t>(shift, 128);
  for (int64_t index = 0; index < length; ++index) remainder = (remainder * 10 + Digit(index)) % modulus;
  return remainder == 0;
}

bool NumberText::SurvivesDouble() const {
  if (digit_count() <= 15 && point_ > -300 && point_ < 300) return true;
  if (digit_count() > 17) return false;
  const std::string text = Canonical();
  double value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) return false;
  char printed[32];
  const char* end = std::to_chars(printed, std::end(printed), value, std::chars_format::scientific).ptr;
  return Compare(*Parse(std::string_view(printed, end))) == 0;
}

std::string NumberText::Canonical() const {
  return std::format("{}0.{}{}0e{}", negative_ ? "-" : "", head_, tail_, point_);
}

std::strong_ordering NumberText::Compare(const NumberText& other) const {
  const auto sign = [](const NumberText& number) { return number.negative_ ? -1 : int{number.is_positive()}; };
  if (sign(*this) != sign(other)) return sign(*this) <=> sign(other);
  std::strong_ordering size = point_ <=> other.point_;
  const int64_t length = std::max(digit_count(), other.digit_count());
  for (int64_t index = 0; size == 0 && index < length; ++index) size = Digit(index) <=> other.Digit(index);
  return negative_ ? 0 <=> size : size;
}

bool IsJsonNumber(std::string_view text) {
  TakeEither(text, '-', '-');
  const std::string_view whole = TakeDigits(text);
  if (whole.empty() || (whole.size() > 1 && whole[0] == '0')) return false;
  if (text.empty()) return true;
  if (TakeEither(text, '.', '.') && TakeDigits(text).empty()) return false;
  return text.empty() || (TakeExponent(text) && text.empty());
}

std::string PythonDecimalText(std::string_view number) {
  std::string_view rest = number;
  const bool is_negative = TakeEither(rest, '-', '-');
  std::string digits(TakeDigits(rest));
  const std::string_view fraction = TakeEither(rest, '.', '.') ? TakeDigits(rest) : std::string_view();
  const int64_t exponent = TakeExponent(rest).value_or(0) - std::ssize(fraction);
  if (digits.empty()) return std::string(number);
  digits += fraction;
  digits.erase(0, std::min(digits.find_first_not_of('0'), digits.size() - 1));
  return PythonDecimalText(is_negative, std::move(digits), exponent);
}

std::string PythonDecimalText(bool is_negative, std::string digits, int64_t exponent) {
  const std::string_view sign = is_negative ? "-" : "";
  const int64_t point = std::ssize(digits) + exponent;
  if (exponent > 0 || point <= -6)
    return std::format("{}{}E{:+}", sign, digits.size() > 1 ? digits.insert(1, ".") : digits, point - 1);
  if (point <= 0) return std::format("{}0.{}{}", sign, std::string(-point, '0'), digits);
  return std::string(sign) + (exponent < 0 ? digits.insert(point, ".") : digits);
}

bool HasLeadingZero(std::string_view text) {
  TakeEither(text, '+', '-');
  return text.size() > 1 && text[0] == '0' && IsDigit(text[1]);
}

}  // namespace lakeload
