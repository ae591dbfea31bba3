#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "json/parser.h"
#include "json/scalar_ends.h"

namespace lakeload {

// A name that a member is expected to have, as JSON writes it.
class ExpectedKey {
 public:
  explicit ExpectedKey(std::string_view name);

 private:
  friend class JsonScanner;

  std::string text_;  // With its quotes and its colon, and padded.
  unsigned bytes_;
};

// Reads a line of ordinary JSON in one pass, where the parser takes two. It accepts only what the parser would, with
// the same values, and leaves all else, and so every error, to it.
//
// Each Take also passes over the spaces that follow. After false the value can be taken once more, in another way,
// unless that came from TakeValue or the TakeKey that gives a name. Text that is taken is good until the next Start.
class JsonScanner {
 public:
  JsonScanner();

  // The line must be padded, and what follows it must start with a space or a control character.
  bool Start(std::string_view line);
  bool done() const { return at_ == end_; }
  char next() const { return *at_; }

  [[gnu::always_inline]] bool Take(char c) { return *at_ == c && MoveTo(at_ + 1); }

  template <size_t kSize>
  [[gnu::always_inline]] bool Take(const char (&text)[kSize]) {
    return std::memcmp(at_, text, kSize - 1) == 0 && MoveTo(at_ + kSize - 1);
  }

  // Both take the colon too.
  [[gnu::always_inline]] bool TakeKey(const ExpectedKey& key) {
    return end_ - at_ > key.bytes_ && blocks::HaveSameStart(at_, key.text_.data(), key.bytes_) &&
           MoveTo(at_ + key.bytes_);
  }
  [[gnu::always_inline]] bool TakeKey(std::string_view& name) { return TakeString(name) && Take(':'); }

  // These two move on only if `accept` gives true for the value.
  [[gnu::always_inline]] bool TakeStringIf(const auto& accept) {
    bool has_escapes = false;
    const char* const close = *at_ == '"' ? blocks::EndOfString(at_ + 1, end_, has_escapes) : nullptr;
    if (close == nullptr || close >= end_) return false;
    const std::string_view text = has_escapes ? Unescaped(at_ + 1) : std::string_view(at_ + 1, close);
    return text.data() != nullptr && accept(text) && MoveTo(close + 1);
  }

  [[gnu::always_inline]] bool TakeNumberIf(const auto& accept) {
    const char* const stop = at_ + blocks::CountWithin(at_, '-', '9');
    const std::optional<ShortNumber> number = ShortNumber::Parse({at_, stop});
    return number && (*stop == ',' || *stop == '}') && accept(*number) && MoveTo(stop);
  }

  [[gnu::always_inline]] bool TakeString(std::string_view& text) {
    return TakeStringIf([&](std::string_view value) {
      text = value;
      return true;
    });
  }

  // Sets the token's kind and text.
  [[gnu::always_inline]] bool TakeScalar(JsonToken& token) {
    if (*at_ == '"') {
      token.kind = JsonKind::kString;
      return TakeString(token.text);
    }
    const char* const stop = blocks::EndOfAtom(at_, end_, token.kind);
    if (stop == nullptr) return false;
    token.text = {at_, stop};
    return MoveTo(stop);
  }

  // Appends the tokens of a value of any kind.
  [[gnu::always_inline]] bool TakeValue(std::string_view key, JsonTokens& tokens, int depth = 0) {
    JsonToken& token = tokens.emplace_back();
    token.key = key;
    return *at_ == '{' || *at_ == '[' ? TakeContainer(tokens, depth) : TakeScalar(token);
  }

 private:
  [[gnu::always_inline]] bool MoveTo(const char* at) {
    while (*at == ' ' && at < end_) ++at;
    at_ = at;
    return true;
  }

  bool TakeContainer(JsonTokens& tokens, int depth);
  // Null text if an escape is not valid.
  std::string_view Unescaped(const char* string);

  const char* at_ = nullptr;
  const char* end_ = nullptr;
  ondemand::parser unescaper_;
  std::vector<uint8_t> unescaped_;
  uint8_t* unescaped_end_ = nullptr;  // Null until the line has needed it.
};

}  // namespace lakeload
