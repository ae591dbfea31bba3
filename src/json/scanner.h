#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "json/parser.h"
#include "json/scalar_ends.h"
#include "json/unescaper.h"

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
// unless that came from TakeValue or the TakeKey that gives a name. Text that is taken is padded, and good until the
// next Start.
class JsonScanner {
 public:
  // Well within the parser's limit.
  static constexpr int kDeepest = 64;

  // The line must be padded, and what follows it must start with a space or a control character.
  bool Start(std::string_view line);
  bool done() const { return at_ == end_; }
  char next() const { return *at_; }
  std::string_view rest() const { return {at_, end_}; }

  // Goes on from a place in the line, past any spaces. Always true.
  [[gnu::always_inline]] bool MoveTo(const char* at) {
    while (*at == ' ' && at < end_) ++at;
    at_ = at;
    return true;
  }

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
    unsigned beyond_ascii = 0;
    const char* const close = *at_ == '"' ? blocks::EndOfString(at_ + 1, end_, has_escapes, beyond_ascii) : nullptr;
    if (close == nullptr || close >= end_ || (beyond_ascii != 0 && !IsUtf8())) return false;
    const std::string_view text = has_escapes ? unescaper_.Unescaped(at_ + 1) : std::string_view(at_ + 1, close);
    return text.data() != nullptr && accept(text) && MoveTo(close + 1);
  }

  [[gnu::always_inline]] bool TakeNumberIf(const auto& accept) {
    const int length = blocks::CountWithin(at_, '-', '9');
    const char* const stop = at_ + length;
    const std::optional<ShortNumber> number = blocks::ShortNumberAt(at_, length);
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

  // Checks a scalar, and makes nothing of it. False for a container, and for a value that takes more to check.
  [[gnu::always_inline]] bool PassPlainScalar() {
    if (*at_ != '"') {
      JsonToken ignored;
      return *at_ <= '9' ? TakeNumberIf([](ShortNumber) { return true; }) : TakeScalar(ignored);
    }
    bool is_plain = true;
    unsigned beyond_ascii = 0;
    const char* const close = blocks::EndOfString(at_ + 1, end_, beyond_ascii, [&](char escaped) {
      is_plain &= escaped == '"' || escaped == '\\' || escaped == '/' || escaped == 'n';
    });
    return is_plain && close != nullptr && close < end_ && (beyond_ascii == 0 || IsUtf8()) && MoveTo(close + 1);
  }

  // Appends the tokens of a value of any kind.
  [[gnu::always_inline]] bool TakeValue(std::string_view key, JsonTokens& tokens, int depth = 0) {
    JsonToken& token = tokens.emplace_back();
    token.key = key;
    return *at_ == '{' || *at_ == '[' ? TakeContainer(tokens, depth) : TakeScalar(token);
  }

 private:
  bool TakeContainer(JsonTokens& tokens, int depth);
  bool IsUtf8();

  const char* at_ = nullptr;
  const char* end_ = nullptr;
  std::string_view unchecked_;  // The line, until it is known to be UTF-8.
  Unescaper unescaper_;
};

}  // namespace lakeload
