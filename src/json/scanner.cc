#include "json/scanner.h"

#include "base/text.h"

namespace lakeload {
namespace {

// Well within the parser's limit on values.
constexpr size_t kLongestScannedLine = 8 << 20;

}  // namespace

ExpectedKey::ExpectedKey(std::string_view name) {
  AppendJsonString(name, text_);
  text_ += ':';
  bytes_ = static_cast<unsigned>(text_.size());
  text_.append(blocks::kBlockBytes, '\0');
}

bool JsonScanner::Start(std::string_view line) {
  at_ = line.begin();
  end_ = line.end();
  unchecked_ = line;
  unescaper_.StartLine(line.size());
  return line.ends_with('}') && line.size() <= kLongestScannedLine;
}

bool JsonScanner::IsUtf8() {
  if (!unchecked_.empty() && simdjson::validate_utf8(unchecked_)) unchecked_ = {};
  return unchecked_.empty();
}

// The container's own token is the last.
bool JsonScanner::TakeContainer(JsonTokens& tokens, int depth) {
  const size_t first = tokens.size() - 1;
  const bool is_object = *at_ == '{';
  const char close = is_object ? '}' : ']';
  tokens[first].kind = is_object ? JsonKind::kObject : JsonKind::kArray;
  MoveTo(at_ + 1);
  if (Take(close)) return true;
  if (depth >= kDeepest) return false;
  do {
    std::string_view key;
    if ((is_object && !TakeKey(key)) || !TakeValue(key, tokens, depth + 1)) return false;
  } while (Take(','));
  tokens[first].span = static_cast<uint32_t>(tokens.size() - first);
  return Take(close);
}

}  // namespace lakeload
