#include "json/parser.h"

#include <format>

#include "base/number_text.h"
#include "base/text.h"

namespace lakeload {
namespace {

constexpr int kMaxJsonDepth = 200;
// A token takes some twenty times the bytes of the shortest value.
constexpr size_t kMaxJsonValues = 10'000'000;

[[noreturn, gnu::noinline]] void RefuseTooManyValues() {
  throw BadValue(std::format("an array or object holds more than {} values. Split it over several rows",
                             WithCommas(kMaxJsonValues)));
}

[[gnu::always_inline]] inline void TokenizeMember(ondemand::value& value, std::string_view key, JsonTokens& tokens,
                                                  int depth) {
  // Filled in place: copying a token that was just written in parts stalls the processor.
  JsonToken& token = tokens.emplace_back();
  token.key = key;
  if (ReadScalar(value, token)) return;
  tokens.pop_back();
  TokenizeContainer(value, key, tokens, depth);
}

size_t OpenContainer(JsonKind kind, std::string_view key, JsonTokens& tokens, int depth) {
  if (depth >= kMaxJsonDepth)
    throw BadValue(std::format("values are nested more than {} deep. Write the deepest as JSON text", kMaxJsonDepth));
  JsonToken& token = tokens.emplace_back();
  token.kind = kind;
  token.key = key;
  return tokens.size() - 1;
}

}  // namespace

ondemand::object LineParser::Start(std::string_view line) {
  if (!line.starts_with('{') || (line.size() > 1 && line[1] == '\0')) {
    // UTF-16 with no byte-order mark passes for UTF-8 but for its NULs.
    const bool is_wide = line.size() > 1 && (line[0] == '\0') != (line[1] == '\0');
    if (is_wide || !simdjson::validate_utf8(line)) throw simdjson::simdjson_error(simdjson::UTF8_ERROR);
    throw BadValue(std::format("expected one JSON object on each line, but this one starts with: {}{}", Excerpt(line),
                               line.starts_with('[') ? ". An array's items become lines with: jq -c '.[]'" : ""));
  }
  document_ = parser_.iterate(line.data(), line.size(), line.size() + kJsonPaddingBytes);
  return document_.get_object();
}

ondemand::object LineParser::Restart() {
  document_.rewind();
  return document_.get_object();
}

void LineParser::CheckEnd() {
  if (!document_.at_end()) throw BadValue("more text follows the JSON object. Put each object on a line of its own");
}

JsonKind KindOfAtom(std::string_view text) {
  if (IsJsonNumber(text)) return JsonKind::kNumber;
  if (text == "null") return JsonKind::kNull;
  if (text == "true" || text == "false") return JsonKind::kBoolean;
  // Python writes these three, though JSON has no such values.
  if (text == "NaN" || text == "Infinity" || text == "-Infinity") return JsonKind::kNumber;
  throw BadValue(
      std::format("this is not valid JSON: {} stands where a value should. Correct the line", Excerpt(text)));
}

void Tokenize(ondemand::object object, std::string_view key, JsonTokens& tokens, int depth) {
  const size_t first = OpenContainer(JsonKind::kObject, key, tokens, depth);
  for (ondemand::field member : object) {
    const std::string_view name = KeyOf(member);
    TokenizeMember(member.value(), name, tokens, depth + 1);
    if (tokens.size() - first > kMaxJsonValues + 1) RefuseTooManyValues();
  }
  tokens[first].span = static_cast<uint32_t>(tokens.size() - first);
}

void TokenizeRecord(ondemand::object record, JsonTokens& tokens) {
  const size_t first = OpenContainer(JsonKind::kObject, {}, tokens, 0);
  for (ondemand::field member : record) {
    const std::string_view name = KeyOf(member);
    TokenizeMember(member.value(), name, tokens, 0);
  }
  tokens[first].span = static_cast<uint32_t>(tokens.size() - first);
}

void TokenizeContainer(ondemand::value& value, std::string_view key, JsonTokens& tokens, int depth) {
  if (value.raw_json_token().starts_with('{')) return Tokenize(value.get_object().value(), key, tokens, depth);
  const size_t first = OpenContainer(JsonKind::kArray, key, tokens, depth);
  for (ondemand::value item : value.get_array()) {
    TokenizeMember(item, {}, tokens, depth + 1);
    if (tokens.size() - first > kMaxJsonValues + 1) RefuseTooManyValues();
  }
  tokens[first].span = static_cast<uint32_t>(tokens.size() - first);
}

BadValue ExplainSyntax(const simdjson::simdjson_error& error) {
  switch (error.error()) {
    case simdjson::UNCLOSED_STRING:
    case simdjson::INCOMPLETE_ARRAY_OR_OBJECT:
      return BadValue(
          "the line ends before its JSON object does. If the input was cut off, produce it again; if the object goes "
          "on over several lines, put it on one");
    case simdjson::UTF8_ERROR:
      return BadValue(
          "the line is not UTF-8 text. Save the input as UTF-8, or give a file's encoding with --encoding, such as "
          "windows-1252 or utf-16");
    case simdjson::STRING_ERROR:
      return BadValue("a string has an invalid escape, or half of a surrogate pair. Correct the line");
    case simdjson::UNESCAPED_CHARS:
      return BadValue("a string holds a raw tab or other control character, which JSON must escape. Correct the line");
    default:
      return BadValue("this is not valid JSON: a comma, colon, quote or bracket is missing or extra. Correct the line");
  }
}

JsonDocument::JsonDocument(std::string_view text) : text_(text) {
  try {
    Tokenize(parser_.Start(text_), {}, tokens_);
    parser_.CheckEnd();
  } catch (const simdjson::simdjson_error& error) {
    throw ExplainSyntax(error);
  }
}

}  // namespace lakeload
