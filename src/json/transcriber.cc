#include "json/transcriber.h"

#include "json/validate.h"

namespace lakeload {
namespace {

constexpr size_t kLongestTranscribedRest = 64 << 10;

// The length of the escape at `at`, if json.dumps writes its character so and it needs no pair. Otherwise zero.
int LengthOfUsualEscape(const char* at) {
  if (at[1] != 'u') return std::string_view(R"("\bfnrt)").contains(at[1]) ? 2 : 0;
  const auto is_hex = [](char c) { return IsDigit(c) || (c >= 'a' && c <= 'f'); };
  const bool is_ascii = at[2] == '0' && at[3] == '0' && at[4] < '8';
  const bool is_surrogate = at[2] == 'd' && at[3] >= '8';
  return std::all_of(at + 2, at + 6, is_hex) && !is_ascii && !is_surrogate ? 6 : 0;
}

}  // namespace

// Gives the string with its quotes. Empty, with nothing done, unless it is already written as json.dumps would.
inline std::string_view Transcriber::CopyString(JsonScanner& text, bool may_have_escapes) {
  const std::string_view rest = text.rest();
  if (!rest.starts_with('"')) return {};
  *out_ = '"';
  for (size_t at = 1; at < rest.size();) {
    const __m128i block = blocks::BlockAt(&rest[at]);
    std::memcpy(out_ + at, &block, sizeof(block));
    const unsigned plain = blocks::BitsWithin(block, ' ', '~') &
                           ~blocks::BitsOf(_mm_or_si128(blocks::Equal(block, '"'), blocks::Equal(block, '\\')));
    const unsigned run = std::countr_one(plain);
    at += run;
    if (run == blocks::kBlockBytes || at >= rest.size()) continue;
    if (rest[at] == '"') {
      out_ += ++at;
      text.MoveTo(rest.begin() + at);
      return rest.substr(0, at);
    }
    const int escape = rest[at] == '\\' && may_have_escapes ? LengthOfUsualEscape(&rest[at]) : 0;
    if (escape == 0) break;
    std::memcpy(out_ + at, &rest[at], 8);
    at += escape;
  }
  return {};
}

inline bool Transcriber::TakeValue(JsonScanner& text, const SchemaNode* schema, int depth) {
  const bool takes_any_string =
      schema == nullptr || (schema->checks_type_only && (schema->types & TypeBit(JsonKind::kString)) != 0);
  if (takes_any_string && !CopyString(text, /*may_have_escapes=*/true).empty()) return true;
  if (text.next() == '{' && (schema == nullptr || (schema->required.empty() && schema->IsCheckedPropertyByProperty())))
    return TakeObject(text, schema, depth);
  if (text.next() == '[' && (schema == nullptr || schema->IsCheckedItemByItem())) return TakeArray(text, schema, depth);
  return TakeTokens(text, schema, depth);
}

bool Transcriber::TakeTokens(JsonScanner& text, const SchemaNode* schema, int depth) {
  tokens_.clear();
  if (!text.TakeValue({}, tokens_, depth) || (schema != nullptr && !Satisfies(tokens_.front(), *schema))) return false;
  out_ = WriteJsonText(tokens_.front(), out_, quotes_fractions_);
  return true;
}

bool Transcriber::TakeObject(JsonScanner& text, const SchemaNode* schema, int depth) {
  if (depth >= JsonScanner::kDeepest || !text.Take('{')) return false;
  *out_++ = '{';
  for (bool has_more = text.next() != '}'; has_more;) {
    std::string_view key = CopyString(text, /*may_have_escapes=*/false);
    if (!key.empty()) {
      key = key.substr(1, key.size() - 2);
    } else if (text.TakeString(key)) {
      out_ = WriteJsonString(key, out_, JsonEscapes::kAllButAscii);
    } else {
      return false;
    }
    out_ = std::copy_n(": ", 2, out_);
    if (!text.Take(':') || !TakeValue(text, schema != nullptr ? schema->RuleOfProperty(key) : nullptr, depth + 1))
      return false;
    has_more = text.Take(',');
    if (has_more) out_ = std::copy_n(", ", 2, out_);
  }
  *out_++ = '}';
  return text.Take('}');
}

bool Transcriber::TakeArray(JsonScanner& text, const SchemaNode* schema, int depth) {
  if (depth >= JsonScanner::kDeepest || !text.Take('[')) return false;
  *out_++ = '[';
  for (bool has_more = text.next() != ']'; has_more;) {
    if (!TakeValue(text, schema != nullptr ? schema->items : nullptr, depth + 1)) return false;
    has_more = text.Take(',');
    if (has_more) out_ = std::copy_n(", ", 2, out_);
  }
  *out_++ = ']';
  return text.Take(']');
}

std::string_view Transcriber::Take(JsonScanner& text, const SchemaNode* schema) {
  const std::string_view rest = text.rest();
  if (rest.size() > kLongestTranscribedRest) return {};
  if (const size_t room = JsonStringRoom(rest) + kJsonPaddingBytes; capacity_ < room) {
    capacity_ = 2 * room;
    buffer_ = std::make_unique_for_overwrite<char[]>(capacity_);
  }
  out_ = buffer_.get();
  if (TakeValue(text, schema, 0)) return {buffer_.get(), out_};
  text.MoveTo(rest.begin());
  return {};
}

}  // namespace lakeload
