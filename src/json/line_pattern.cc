#include "json/line_pattern.h"

#include "json/scalar_ends.h"

namespace lakeload {

using blocks::EndOfAtom;
using blocks::EndOfString;
using blocks::HaveSameStart;

LinePattern::LinePattern(std::string_view line)
    : document_(line), text_(line), tokens_(&document_.root(), &document_.root() + document_.root().span) {}

std::unique_ptr<LinePattern> LinePattern::Of(std::string_view line) {
  std::unique_ptr<LinePattern> pattern(new LinePattern(line));
  const std::string_view text = pattern->text_;
  const auto after_string = [&](size_t quote) -> size_t {
    bool has_escapes = false;
    unsigned beyond_ascii = 0;
    return EndOfString(&text[quote] + 1, text.end(), has_escapes, beyond_ascii) + 1 - text.begin();
  };
  size_t lead_at = 0;
  size_t at = 0;
  for (JsonToken& token : pattern->tokens_ | std::views::drop(1)) {
    if (token.kind == JsonKind::kArray) return nullptr;
    at = text.find_first_not_of(": \t\r\n", after_string(text.find('"', at)));
    if (token.kind == JsonKind::kObject) continue;
    pattern->slots_.push_back({static_cast<uint32_t>(lead_at), static_cast<uint32_t>(at - lead_at), &token});
    lead_at = at = token.kind == JsonKind::kString ? after_string(at) : at + token.text.size();
  }
  pattern->tail_ = text.substr(lead_at);
  return pattern;
}

void LinePattern::Fix(const JsonToken& scalar) {
  const auto slot = std::ranges::find(slots_, &scalar, &Slot::token);
  if (slot == slots_.end()) return;
  const uint32_t start = slot->lead_at;
  if (const auto next = slots_.erase(slot); next != slots_.end()) {
    next->lead_bytes += std::exchange(next->lead_at, start) - start;
  } else {
    tail_ = std::string_view(text_).substr(start);
  }
}

void LinePattern::Defer(const JsonToken& token) {
  for (Slot& slot : slots_) slot.is_deferred |= slot.token >= &token && slot.token < &token + token.span;
}

bool LinePattern::Unescape(JsonToken& string) {
  string.text = unescaper_.Unescaped(string.text.begin());
  return string.text.data() != nullptr;
}

void LinePattern::UnescapeAll() {
  for (JsonToken* string : escaped_) {
    if (!Unescape(*string)) throw simdjson::simdjson_error(simdjson::STRING_ERROR);
  }
  escaped_.clear();
}

bool LinePattern::Match(std::string_view line) {
  unescaper_.StartLine(line.size());
  escaped_.clear();
  const char* at = line.data();
  const char* const end = at + line.size();
  const char* const leads = text_.data();
  unsigned beyond_ascii = 0;
  for (const Slot& slot : slots_) {
    if (end - at <= slot.lead_bytes || !HaveSameStart(at, leads + slot.lead_at, slot.lead_bytes)) return false;
    const char* const start = at + slot.lead_bytes;
    JsonToken& token = *slot.token;
    if (*start != '"') {
      at = EndOfAtom(start, end, token.kind);
      if (at == nullptr) return false;
      token.text = {start, at};
      continue;
    }
    bool has_escapes = false;
    at = EndOfString(start + 1, end, has_escapes, beyond_ascii);
    if (at == nullptr || at >= end) return false;
    token.kind = JsonKind::kString;
    token.text = {start + 1, at++};
    if (has_escapes && slot.is_deferred) escaped_.push_back(&token);
    if (has_escapes && !slot.is_deferred && !Unescape(token)) return false;
  }
  return at <= end && std::string_view(at, end) == tail_ && (beyond_ascii == 0 || simdjson::validate_utf8(line));
}

}  // namespace lakeload
