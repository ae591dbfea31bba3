#include "json/scanner.h"

#include "base/text.h"

namespace lakeload {
namespace {

// Both are well within the parser's limits.
constexpr int kDeepestScanned = 64;
constexpr size_t kLongestScannedLine = 8 << 20;

}  // namespace

ExpectedKey::ExpectedKey(std::string_view name) {
  AppendJsonString(name, text_);
  text_ += ':';
  bytes_ = static_cast<unsigned>(text_.size());
  text_.append(blocks::kBlockBytes, '\0');
}

JsonScanner::JsonScanner() {
  if (unescaper_.allocate(kJsonPaddingBytes) != simdjson::SUCCESS) throw std::bad_alloc();
}

bool JsonScanner::Start(std::string_view line) {
  at_ = line.begin();
  end_ = line.end();
  unescaped_end_ = nullptr;
  return line.ends_with('}') && line.size() <= kLongestScannedLine && simdjson::validate_utf8(line);
}

// The container's own token is the last.
bool JsonScanner::TakeContainer(JsonTokens& tokens, int depth) {
  const size_t first = tokens.size() - 1;
  const bool is_object = *at_ == '{';
  const char close = is_object ? '}' : ']';
  tokens[first].kind = is_object ? JsonKind::kObject : JsonKind::kArray;
  MoveTo(at_ + 1);
  if (Take(close)) return true;
  if (depth >= kDeepestScanned) return false;
  do {
    std::string_view key;
    if ((is_object && !TakeKey(key)) || !TakeValue(key, tokens, depth + 1)) return false;
  } while (Take(','));
  tokens[first].span = static_cast<uint32_t>(tokens.size() - first);
  return Take(close);
}

std::string_view JsonScanner::Unescaped(const char* string) {
  if (unescaped_end_ == nullptr) {
    // A string that is turned down is unescaped once more.
    const size_t room = 2 * (end_ - string) + kJsonPaddingBytes;
    if (unescaped_.size() < room) unescaped_.resize(2 * room);
    unescaped_end_ = unescaped_.data();
  }
  const ondemand::raw_json_string raw(reinterpret_cast<const uint8_t*>(string));
  std::string_view text;
  return unescaper_.unescape(raw, unescaped_end_, /*allow_replacement=*/false).get(text) == simdjson::SUCCESS
             ? text
             : std::string_view();
}

}  // namespace lakeload
