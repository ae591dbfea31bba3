#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <simdjson.h>

#include "base/text.h"
#include "json/tokens.h"

// The layer over simdjson's On-Demand parser, which checks only the values that are asked for. Malformed JSON throws
// simdjson's own error or a BadValue.
namespace lakeload {

namespace ondemand = simdjson::ondemand;

// Text to be parsed must be followed by this many readable bytes.
inline constexpr size_t kJsonPaddingBytes = simdjson::SIMDJSON_PADDING;

// Starts on a line that must hold one object.
class LineParser {
 public:
  ondemand::object Start(std::string_view line);
  // The same object again, from its first member. Strings taken from it so far are void.
  ondemand::object Restart();
  // Throws if anything follows the object, which must have been read to its end.
  void CheckEnd();

 private:
  ondemand::parser parser_;
  ondemand::document document_;
};

// The unescaped name of a member. Must be asked for before its value.
inline std::string_view KeyOf(ondemand::field& member) {
  const char* const start = member.key().raw();
  const char* end = start;
  while (*end != '"' && *end != '\\') ++end;
  return *end == '"' ? std::string_view(start, end) : member.unescaped_key(false).value();
}

// The kind of a number, true, false or null, given its text. Throws for any other.
JsonKind KindOfAtom(std::string_view text);

// Reads a value into `token` and returns true, unless it is an array or an object.
[[gnu::always_inline]] inline bool ReadScalar(ondemand::value& value, JsonToken& token) {
  const std::string_view raw = value.raw_json_token();
  if (raw.starts_with('{') || raw.starts_with('[')) return false;
  if (raw.starts_with('"')) {
    token.kind = JsonKind::kString;
    token.text = value.get_string();
  } else {
    token.text = !raw.empty() && raw.back() <= ' ' ? Trim(raw) : raw;
    token.kind = KindOfAtom(token.text);
  }
  return true;
}

// Appends a value's tokens, checking all of its syntax.
void TokenizeContainer(ondemand::value& value, std::string_view key, JsonTokens& tokens, int depth = 0);
void Tokenize(ondemand::object object, std::string_view key, JsonTokens& tokens, int depth = 0);
// The limits on nesting and on values hold for each of a record's members.
void TokenizeRecord(ondemand::object record, JsonTokens& tokens);

BadValue ExplainSyntax(const simdjson::simdjson_error& error);

// A whole object that keeps its own text, for messages that are not rows.
class JsonDocument {
 public:
  // Throws only BadValue.
  explicit JsonDocument(std::string_view text);
  const JsonToken& root() const { return tokens_.front(); }

 private:
  simdjson::padded_string text_;
  LineParser parser_;
  JsonTokens tokens_;
};

}  // namespace lakeload
