#include "json/tokens.h"

#include <algorithm>
#include <format>
#include <span>

#include "base/number_text.h"
#include "base/text.h"

namespace lakeload {

char* WriteJsonText(const JsonToken& value, char* out, bool quotes_fractions) {
  if (quotes_fractions && value.kind == JsonKind::kNumber && IsDigit(value.text.back()) &&
      value.text.find_first_of(".eE") != std::string_view::npos)
    return WriteJsonString(PythonDecimalText(value.text), out, JsonEscapes::kMinimal);
  if (value.kind == JsonKind::kString) return WriteJsonString(value.text, out, JsonEscapes::kAllButAscii);
  if (!value.is_container()) return std::ranges::copy(value.text, out).out;
  const bool is_object = value.kind == JsonKind::kObject;
  *out++ = is_object ? '{' : '[';
  for (const JsonToken& member : value) {
    if (&member != &value + 1) out = std::copy_n(", ", 2, out);
    if (is_object) out = std::copy_n(": ", 2, WriteJsonString(member.key, out, JsonEscapes::kAllButAscii));
    out = WriteJsonText(member, out, quotes_fractions);
  }
  *out++ = is_object ? '}' : ']';
  return out;
}

const JsonToken& JsonToken::None() {
  static const JsonToken none;
  return none;
}

size_t JsonToken::CountMembers() const {
  size_t count = 0;
  for (Iterator member = begin(); member != end(); ++member) ++count;
  return count;
}

const JsonToken* JsonToken::Find(std::string_view name) const {
  const JsonToken* found = nullptr;
  if (kind != JsonKind::kObject) return found;
  for (const JsonToken& member : *this) {
    if (member.key == name) found = &member;
  }
  return found;
}

std::string BadValue::At(std::string_view where) const {
  return column_.empty() ? std::format("{}: {}", where, what())
                         : std::format("{}, column {}: {}", where, column_, what());
}

void AppendJsonText(const JsonToken& value, std::string& out, bool quotes_fractions) {
  size_t room = 0;
  for (const JsonToken& token : std::span(&value, value.span))
    room += JsonStringRoom(token.key) + JsonStringRoom(token.text) + 4;
  const size_t before = out.size();
  out.resize_and_overwrite(before + room, [&](char* text, size_t /*room*/) {
    return WriteJsonText(value, text + before, quotes_fractions) - text;
  });
}

std::string JsonText(const JsonToken& value) {
  std::string text;
  AppendJsonText(value, text);
  return text;
}

void CopyWithout(const JsonToken& container, const Names& names, JsonTokens& out) {
  const size_t first = out.size();
  out.push_back(container);
  for (const JsonToken& member : container) {
    if (!std::ranges::contains(names, container.kind == JsonKind::kObject ? member.key : member.text))
      out.insert(out.end(), &member, &member + member.span);
  }
  out[first].span = static_cast<uint32_t>(out.size() - first);
}

std::string CanonicalText(const JsonToken& value) {
  if (value.kind == JsonKind::kNumber) {
    if (const std::optional<NumberText> number = NumberText::Parse(value.text)) return number->Canonical();
  }
  if (!value.is_container()) return JsonText(value);
  Names members;
  for (const JsonToken& member : value) {
    AppendJsonString(member.key, members.emplace_back());
    members.back() += CanonicalText(member);
  }
  if (value.kind == JsonKind::kArray) return "[" + Join(members) + "]";
  std::ranges::sort(members);
  return "{" + Join(members) + "}";
}

}  // namespace lakeload
