#include "transform/flat_text.h"

#include <algorithm>

#include <unicode/locid.h>
#include <unicode/unistr.h>

#include "base/error.h"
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

void AppendCompactNumber(std::string_view number, std::string& out) {
  if (!IsDigit(number.back())) {
    out += "null";
  } else if (std::ranges::any_of(number, [](char c) { return c > '9'; }) || number.contains("0.000000")) {
    out += PythonDecimalText(number);
  } else {
    out += number == "-0" ? "0" : number;
  }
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

std::string Flattening::NameOf(std::string_view property) const {
  std::string name(property);
  if (is_on()) WriteName({&property, 1}, name);
  return name;
}

void RefuseFlatTwins(std::string_view stream, std::string_view first, std::string_view second, std::string_view name) {
  Fail(ErrorKind::kUsage,
       "stream {}: flattening gives both {} and {} the name {}. Remove or rename one in a stream map, or change the "
       "separator or the maximum key length",
       stream, first, second, name);
}

void AppendCompactJson(const JsonToken& value, std::string& out) {
  if (value.kind == JsonKind::kString) return AppendJsonString(value.text, out, JsonEscapes::kAllButAscii);
  if (value.kind == JsonKind::kNumber) return AppendCompactNumber(value.text, out);
  if (!value.is_container()) return void(out += value.kind == JsonKind::kNull ? "null" : value.text);
  const bool is_object = value.kind == JsonKind::kObject;
  out += is_object ? '{' : '[';
  for (const JsonToken& member : value) {
    if (&member != &value + 1) out += ',';
    if (is_object) {
      AppendJsonString(member.key, out, JsonEscapes::kAllButAscii);
      out += ':';
    }
    AppendCompactJson(member, out);
  }
  out += is_object ? '}' : ']';
}

}  // namespace lakeload
