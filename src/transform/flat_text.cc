#include "transform/flat_text.h"

#include <algorithm>
#include <format>
#include <iterator>

#include <unicode/locid.h>
#include <unicode/unistr.h>

#include "base/number_text.h"
#include "base/text.h"

namespace lakeload {
namespace {

// The capitals, digits and marks of the name in CamelCase; or its first three characters, if those are under two.
std::string Abbreviate(std::string_view part) {
  const icu::UnicodeString name = icu::UnicodeString::fromUTF8(part);
  icu::UnicodeString initials;
  for (int32_t at = 0; at < name.length(); at = name.moveIndex32(at, 1)) {
    const bool follows_underscore = at > 0 && name[at] == u'_' && at + 1 < name.length() && name[at + 1] != u'\n';
    if (follows_underscore) ++at;
    const UChar32 letter = name.char32At(at);
    if (at == 0 || follows_underscore) {
      initials += icu::UnicodeString(letter).toUpper(icu::Locale::getRoot());
    } else if (letter < 'a' || letter > 'z') {
      initials += letter;
    }
  }
  if (initials.countChar32() < 2) initials = icu::UnicodeString::fromUTF8(FirstCodePoints(part, 3));
  std::string text;
  initials.toLower(icu::Locale::getRoot()).toUTF8String(text);
  return text;
}

void AppendAsPythonDecimal(std::string_view number, std::string& out) {
  if (number.starts_with('-')) {
    out += '-';
    number.remove_prefix(1);
  }
  const size_t mark = std::min(number.find_first_of("eE"), number.size());
  std::string_view power = number.substr(std::min(mark + 1, number.size()));
  if (power.starts_with('+')) power.remove_prefix(1);
  const std::optional<int32_t> written_exponent = power.empty() ? 0 : IntegerOf<int32_t>(power);
  if (!written_exponent) return void(out += number);

  const size_t point = std::min(number.find('.'), mark);
  const std::string_view fraction = point < mark ? number.substr(point + 1, mark - point - 1) : "";
  const int64_t exponent = *written_exponent - std::ssize(fraction);
  const size_t first = out.size();
  out.append(number.substr(0, point)).append(fraction);
  out.erase(first, std::min(out.find_first_not_of('0', first), out.size() - 1) - first);
  const auto digits = static_cast<int64_t>(out.size() - first);
  const int64_t whole_digits = digits + exponent;
  if (exponent > 0 || whole_digits <= -6) {
    if (digits > 1) out.insert(first + 1, ".");
    std::format_to(std::back_inserter(out), "E{:+}", whole_digits - 1);
  } else if (whole_digits <= 0) {
    out.insert(first, -whole_digits, '0').insert(first, "0.");
  } else if (exponent < 0) {
    out.insert(first + whole_digits, ".");
  }
}

void AppendCompactNumber(std::string_view number, std::string& out) {
  if (!IsDigit(number.back())) {
    out += "null";
  } else if (std::ranges::any_of(number, [](char c) { return c > '9'; }) || number.contains("0.000000")) {
    AppendAsPythonDecimal(number, out);
  } else {
    out += number == "-0" ? "0" : number;
  }
}

void AppendAsciiString(std::string_view text, std::string& out) {
  const size_t before = out.size();
  out.resize_and_overwrite(before + JsonStringRoom(text), [&](char* all, size_t /*room*/) {
    return WriteJsonString(text, all + before, JsonEscapes::kAllButAscii) - all;
  });
}

}  // namespace

void Flattening::WriteName(std::span<const std::string_view> path, std::string& name) const {
  for (size_t abbreviated = 0; abbreviated <= path.size(); ++abbreviated) {
    name.clear();
    for (size_t index = 0; index < path.size(); ++index) {
      if (index > 0) name += separator;
      if (index < abbreviated) {
        name += Abbreviate(path[index]);
      } else {
        name += path[index];
      }
    }
    if (static_cast<int64_t>(CountCodePoints(name)) < max_name_length) return;
  }
}

void AppendCompactJson(const JsonToken& value, std::string& out) {
  if (value.kind == JsonKind::kString) return AppendAsciiString(value.text, out);
  if (value.kind == JsonKind::kNumber) return AppendCompactNumber(value.text, out);
  if (!value.is_container()) return void(out += value.kind == JsonKind::kNull ? "null" : value.text);
  const bool is_object = value.kind == JsonKind::kObject;
  out += is_object ? '{' : '[';
  for (const JsonToken& member : value) {
    if (&member != &value + 1) out += ',';
    if (is_object) {
      AppendAsciiString(member.key, out);
      out += ':';
    }
    AppendCompactJson(member, out);
  }
  out += is_object ? '}' : ']';
}

}  // namespace lakeload
