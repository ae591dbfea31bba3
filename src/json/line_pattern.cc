#include "json/line_pattern.h"

#include <bit>

#include <emmintrin.h>

#include "base/number_text.h"

namespace lakeload {
namespace {

constexpr unsigned kBlockBytes = 16;

__m128i BlockAt(const char* text) { return _mm_loadu_si128(reinterpret_cast<const __m128i*>(text)); }
unsigned BitsOf(__m128i flags) { return static_cast<unsigned>(_mm_movemask_epi8(flags)); }
__m128i Equal(__m128i block, char c) { return _mm_cmpeq_epi8(block, _mm_set1_epi8(c)); }
__m128i AtMost(__m128i block, char c) { return _mm_cmpeq_epi8(_mm_min_epu8(block, _mm_set1_epi8(c)), block); }

[[gnu::always_inline]] inline bool HaveSameStart(const char* a, const char* b, unsigned bytes) {
  for (; bytes > kBlockBytes; bytes -= kBlockBytes, a += kBlockBytes, b += kBlockBytes) {
    if (BitsOf(_mm_cmpeq_epi8(BlockAt(a), BlockAt(b))) != 0xFFFF) return false;
  }
  return std::cmp_greater_equal(std::countr_one(BitsOf(_mm_cmpeq_epi8(BlockAt(a), BlockAt(b)))), bytes);
}

// The closing quote of a string whose text starts at `at`. Null if a control character, or the end, comes first.
[[gnu::always_inline]] inline const char* EndOfString(const char* at, const char* end, bool& has_escapes) {
  while (at < end) {
    const __m128i block = BlockAt(at);
    const unsigned backslashes = BitsOf(Equal(block, '\\'));
    unsigned stops = backslashes | BitsOf(_mm_or_si128(Equal(block, '"'), AtMost(block, 0x1F)));
    unsigned next = kBlockBytes;
    for (; stops != 0; stops &= ~(3U << std::countr_zero(stops))) {
      const unsigned stop = std::countr_zero(stops);
      if ((backslashes >> stop & 1) == 0) return at[stop] == '"' ? at + stop : nullptr;
      has_escapes = true;
      next = std::max(next, stop + 2);
    }
    at += next;
  }
  return nullptr;
}

// The end of the number, true, false or null that starts at `at`. Null if there is none.
[[gnu::always_inline]] inline const char* EndOfAtom(const char* at, const char* end, JsonKind& kind) {
  if (*at > '9') {
    kind = *at == 'n' ? JsonKind::kNull : JsonKind::kBoolean;
    if (std::memcmp(at, "null", 4) == 0 || std::memcmp(at, "true", 4) == 0) return at + 4;
    return std::memcmp(at, "false", 5) == 0 ? at + 5 : nullptr;
  }
  kind = JsonKind::kNumber;
  const auto digits_at = [](const char* text) {
    return BitsOf(AtMost(_mm_sub_epi8(BlockAt(text), _mm_set1_epi8('0')), 9));
  };
  const int digits = std::countr_one(digits_at(at) | digits_at(at + kBlockBytes) << kBlockBytes);
  const char* stop = at + digits;
  if ((*stop == ',' || *stop == '}') && digits > 0 && (*at != '0' || digits == 1)) return stop;
  while (stop < end && *stop != ',' && *stop != '}' && *stop > ' ') ++stop;
  return IsJsonNumber({at, stop}) ? stop : nullptr;
}

}  // namespace

LinePattern::LinePattern(std::string_view line)
    : document_(line), text_(line), tokens_(&document_.root(), &document_.root() + document_.root().span) {
  if (unescaper_.allocate(kJsonPaddingBytes) != simdjson::SUCCESS) throw std::bad_alloc();
}

std::unique_ptr<LinePattern> LinePattern::Of(std::string_view line) {
  std::unique_ptr<LinePattern> pattern(new LinePattern(line));
  const std::string_view text = pattern->text_;
  const char* const end = text.end();
  size_t lead_at = 0;
  size_t at = 0;
  bool has_escapes = false;
  for (JsonToken& token : pattern->tokens_ | std::views::drop(1)) {
    if (token.kind == JsonKind::kArray) return nullptr;
    const char* key_end = EndOfString(&text[text.find('"', at)] + 1, end, has_escapes);
    at = text.find_first_not_of(": \t\r\n", key_end + 1 - text.begin());
    if (token.kind == JsonKind::kObject) continue;
    pattern->slots_.push_back({static_cast<uint32_t>(lead_at), static_cast<uint32_t>(at - lead_at), &token});
    lead_at = at = token.kind == JsonKind::kString ? EndOfString(&text[at] + 1, end, has_escapes) + 1 - text.begin()
                                                   : at + token.text.size();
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
  const ondemand::raw_json_string raw(reinterpret_cast<const uint8_t*>(string.text.data()));
  return unescaper_.unescape(raw, unescaped_end_, /*allow_replacement=*/false).get(string.text) == simdjson::SUCCESS;
}

void LinePattern::UnescapeAll() {
  for (JsonToken* string : escaped_) {
    if (!Unescape(*string)) throw simdjson::simdjson_error(simdjson::STRING_ERROR);
  }
  escaped_.clear();
}

bool LinePattern::Match(std::string_view line) {
  if (unescaped_.size() < line.size() + kJsonPaddingBytes) unescaped_.resize(2 * line.size() + kJsonPaddingBytes);
  unescaped_end_ = unescaped_.data();
  escaped_.clear();
  const char* at = line.data();
  const char* const end = at + line.size();
  const char* const leads = text_.data();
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
    at = EndOfString(start + 1, end, has_escapes);
    if (at == nullptr || at >= end) return false;
    token.kind = JsonKind::kString;
    token.text = {start + 1, at++};
    if (has_escapes && slot.is_deferred) escaped_.push_back(&token);
    if (has_escapes && !slot.is_deferred && !Unescape(token)) return false;
  }
  return at <= end && std::string_view(at, end) == tail_ && simdjson::validate_utf8(line);
}

}  // namespace lakeload
