#pragma once

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/byte_blocks.h"
#include "base/number_text.h"
#include "json/tokens.h"

// Finds where JSON's scalars end, in text that is padded.
namespace lakeload::blocks {

// The closing quote of a string whose text starts at `at`. Null if a control character, or the end, comes first.
// `beyond_ascii` gets a bit set unless the string, and a few bytes after it, are ASCII. `see_escape` gets the character
// after each backslash.
[[gnu::always_inline]] inline const char* EndOfString(const char* at, const char* end, unsigned& beyond_ascii,
                                                      const auto& see_escape) {
  while (at < end) {
    const __m128i block = BlockAt(at);
    beyond_ascii |= BitsOf(block);
    const unsigned backslashes = BitsOf(Equal(block, '\\'));
    unsigned stops = backslashes | BitsOf(_mm_or_si128(Equal(block, '"'), AtMost(block, 0x1F)));
    unsigned next = kBlockBytes;
    for (; stops != 0; stops &= ~(3U << std::countr_zero(stops))) {
      const unsigned stop = std::countr_zero(stops);
      if ((backslashes >> stop & 1) == 0) return at[stop] == '"' ? at + stop : nullptr;
      see_escape(at[stop + 1]);
      next = std::max(next, stop + 2);
    }
    at += next;
  }
  return nullptr;
}

[[gnu::always_inline]] inline const char* EndOfString(const char* at, const char* end, bool& has_escapes,
                                                      unsigned& beyond_ascii) {
  return EndOfString(at, end, beyond_ascii, [&](char /*escaped*/) { has_escapes = true; });
}

// The end of the number, true, false or null that starts at `at`. Null if there is none.
[[gnu::always_inline]] inline const char* EndOfAtom(const char* at, const char* end, JsonKind& kind) {
  if (*at > '9') {
    kind = *at == 'n' ? JsonKind::kNull : JsonKind::kBoolean;
    if (std::memcmp(at, "null", 4) == 0 || std::memcmp(at, "true", 4) == 0) return at + 4;
    return std::memcmp(at, "false", 5) == 0 ? at + 5 : nullptr;
  }
  kind = JsonKind::kNumber;
  const int digits = CountWithin(at, '0', '9');
  const char* stop = at + digits;
  if ((*stop == ',' || *stop == '}') && digits > 0 && (*at != '0' || digits == 1)) return stop;
  while (stop < end && *stop != ',' && *stop != '}' && *stop != ']' && *stop > ' ') ++stop;
  return IsJsonNumber({at, stop}) ? stop : nullptr;
}

// ShortNumber::Parse for characters from '-' to '9', without a branch for each digit, which cannot be predicted.
[[gnu::always_inline]] inline std::optional<ShortNumber> ShortNumberAt(const char* at, int length) {
  if (length < 1 || length > 8 || *at <= '0') return ShortNumber::Parse({at, at + length});
  uint64_t digits = 0;
  std::memcpy(&digits, at, sizeof(digits));
  digits = (digits ^ 0x3030303030303030) << (64 - 8 * length);
  int places = 0;
  if (const uint64_t marks = digits & 0x1010101010101010; marks != 0) {
    places = std::countl_zero(marks) / 8;
    if ((marks & (marks - 1)) != 0 || places == 0 || at[length - 1 - places] != '.') return std::nullopt;
    const uint64_t whole = (marks >> 4) - 1;
    digits = (digits & whole) << 8 | (digits & ~whole << 8);
  }
  return ShortNumber{static_cast<int64_t>(ValueOfEightDigits(digits)), places};
}

}  // namespace lakeload::blocks
