#include "expression/layout.h"

#include <algorithm>
#include <cmath>

#include "base/number_text.h"
#include "base/text.h"
#include "expression/decimal.h"
#include "expression/numbers.h"
#include "expression/unicode.h"

namespace lakeload::python {
namespace {

constexpr std::string_view kDecimalDigits = "0123456789";

std::string Padded(const Layout& layout, char usual_align, const std::string& sign, std::string_view body) {
  const char align = layout.align != 0 ? layout.align : usual_align;
  const int64_t missing =
      std::max<int64_t>(layout.width - static_cast<int64_t>(sign.size() + CountCodePoints(body)), 0);
  const int64_t before = align == '<' ? 0 : align == '^' ? missing / 2 : missing;
  const std::string padding = Repeated(layout.fill, before);
  return (align == '=' ? sign + padding : padding + sign).append(body).append(Repeated(layout.fill, missing - before));
}

// `body` is the magnitude, in lower case. Its first `whole_size` characters are the digits that separators divide.
std::string LaidOutNumber(const Layout& layout, bool negative, std::string_view base_mark, std::string body,
                          size_t whole_size) {
  if (layout.drops_sign_of_zero && whole_size > 0 && body.find_first_of("123456789") >= body.find('e'))
    negative = false;
  std::string sign = negative ? "-" : layout.sign == '+' ? "+" : layout.sign == ' ' ? " " : "";
  sign += base_mark;
  if (layout.separator != 0 && whole_size > 0) {
    const size_t group = std::string_view("boxX").contains(layout.type) ? 4 : 3;
    const int64_t least = layout.groups_padding ? layout.width - std::ssize(sign) : 0;
    std::string reversed(body.rbegin(), body.rend() - static_cast<int64_t>(whole_size));
    for (size_t done = 0; done < whole_size || std::ssize(reversed) < least; ++done) {
      if (done > 0 && done % group == 0) reversed += layout.separator;
      reversed += done < whole_size ? body[whole_size - 1 - done] : '0';
    }
    body.assign(reversed.rbegin(), reversed.rend());
  }
  const bool is_upper = layout.type >= 'A' && layout.type <= 'Z';
  return Padded(layout, '>', is_upper ? Upper(sign) : sign, is_upper ? Upper(body) : body);
}

std::string LaidOutFraction(const Layout& layout, bool negative, std::string body) {
  const size_t whole_size = std::min(body.find_first_not_of(kDecimalDigits), body.size());
  if (layout.is_alternate && whole_size > 0 && !body.contains('.')) body.insert(whole_size, ".");
  if (layout.type == '%') body += '%';
  return LaidOutNumber(layout, negative, "", std::move(body), whole_size);
}

// To so many significant digits, in whichever notation suits the size. `keeps_point` is for a format with no type.
std::string GeneralText(double magnitude, int64_t digits, bool keeps_zeros, bool keeps_point) {
  std::string text = std::format("{:.{}e}", magnitude, digits - 1);
  const int exponent = std::stoi(text.substr(text.find('e') + 1));
  if (exponent >= -4 && exponent < digits - (keeps_point ? 1 : 0))
    text = std::format("{:.{}f}", magnitude, digits - 1 - exponent);
  if (!keeps_zeros && text.contains('.')) {
    const size_t end = std::min(text.find('e'), text.size());
    const size_t last = text.find_last_not_of('0', end - 1);
    const size_t cut = text[last] == '.' ? last : last + 1;
    text.erase(cut, end - cut);
  }
  return keeps_point && text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

}  // namespace

std::string Layout::WriteText(std::string_view text) const {
  return Padded(*this, '<', "", precision ? FirstCodePoints(text, *precision) : text);
}

std::string Layout::WriteInt(const Value& integer) const {
  const bool negative = CompareNumbers(integer, Int(0)) < 0;
  const int bits = type == 'd' ? 0 : type == 'b' ? 1 : type == 'o' ? 3 : 4;
  std::string digits = bits == 0 ? Decimal::Of(integer).digits : ToBigInteger(integer).Digits(bits);
  if (precision > std::ssize(digits)) digits.insert(0, *precision - digits.size(), '0');
  return LaidOutNumber(*this, negative, is_alternate && bits != 0 ? std::string{'0', type} : "", digits, digits.size());
}

std::string Layout::WriteFloat(double number) const {
  const double magnitude = std::abs(type == '%' ? number * 100 : number);
  const int64_t places = precision.value_or(6);
  std::string body;
  if (!std::isfinite(magnitude) || (type == 0 && !precision)) {
    body = FloatText(magnitude);
  } else if (type == 'e' || type == 'E') {
    body = std::format("{:.{}e}", magnitude, places);
  } else if (type == 'f' || type == 'F' || type == '%') {
    body = std::format("{:.{}f}", magnitude, places);
  } else {
    body = GeneralText(magnitude, std::max<int64_t>(places, 1), is_alternate, type == 0);
  }
  return LaidOutFraction(*this, std::signbit(number) && !std::isnan(number), std::move(body));
}

std::string Layout::WriteDecimal(const Value& decimal) const {
  Decimal number = Decimal::Of(decimal);
  const bool is_fixed = type == 'f' || type == 'F' || type == '%';
  const bool is_scientific = type == 'e' || type == 'E';
  if (type == '%') number.exponent += 2;
  if (is_fixed) {
    number = number.Rescaled(precision ? -*precision : std::min<int64_t>(number.exponent, 0));
  } else if (precision) {
    number = number.Rounded(is_scientific ? *precision + 1 : std::max<int64_t>(*precision, 1));
  }
  const bool is_plain = is_fixed || (!is_scientific && number.exponent <= 0 && number.point() > -6);
  const int64_t point = is_plain ? number.point() : 1;
  std::string body = Repeated("0", std::max<int64_t>(1 - point, 0)) + number.digits;
  if (is_scientific && precision) body.resize(*precision + 1, '0');
  if (const int64_t whole_size = std::max<int64_t>(point, 1); whole_size < std::ssize(body))
    body.insert(whole_size, ".");
  if (!is_plain)
    body += std::format("e{:+}", number.point() - 1 + (is_scientific && number.is_zero() ? precision.value_or(0) : 0));
  return LaidOutFraction(*this, number.negative, std::move(body));
}

std::optional<int64_t> TakeCount(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of(kDecimalDigits));
  if (digits.empty()) return std::nullopt;
  text.remove_prefix(digits.size());
  return CheckedCount(IntegerOf<int64_t>(digits).value_or(INT64_MAX));
}

int64_t CheckedCount(int64_t count) {
  constexpr auto kLimit = static_cast<int64_t>(kMaxLength);
  if (count > kLimit || count < -kLimit) Raise("a width or precision in a format is over {}", WithCommas(kLimit));
  return count;
}

}  // namespace lakeload::python
