#pragma once

#include <bit>
#include <cstdint>
#include <utility>

#include <emmintrin.h>

// Looks at text sixteen bytes at a time, all of which must be readable.
namespace lakeload::blocks {

inline constexpr unsigned kBlockBytes = 16;

inline __m128i BlockAt(const char* text) { return _mm_loadu_si128(reinterpret_cast<const __m128i*>(text)); }
inline unsigned BitsOf(__m128i flags) { return static_cast<unsigned>(_mm_movemask_epi8(flags)); }
inline __m128i Equal(__m128i block, char c) { return _mm_cmpeq_epi8(block, _mm_set1_epi8(c)); }
inline __m128i AtMost(__m128i block, char c) { return _mm_cmpeq_epi8(_mm_min_epu8(block, _mm_set1_epi8(c)), block); }

inline unsigned BitsWithin(__m128i block, char first, char last) {
  return BitsOf(AtMost(_mm_sub_epi8(block, _mm_set1_epi8(first)), static_cast<char>(last - first)));
}

// How many bytes in a row, up to 32, lie from `first` to `last`.
[[gnu::always_inline]] inline int CountWithin(const char* at, char first, char last) {
  return std::countr_one(BitsWithin(BlockAt(at), first, last) | BitsWithin(BlockAt(at + kBlockBytes), first, last)
                                                                    << kBlockBytes);
}

[[gnu::always_inline]] inline bool HaveSameStart(const char* a, const char* b, unsigned bytes) {
  for (; bytes > kBlockBytes; bytes -= kBlockBytes, a += kBlockBytes, b += kBlockBytes) {
    if (BitsOf(_mm_cmpeq_epi8(BlockAt(a), BlockAt(b))) != 0xFFFF) return false;
  }
  return std::cmp_greater_equal(std::countr_one(BitsOf(_mm_cmpeq_epi8(BlockAt(a), BlockAt(b)))), bytes);
}

// Which of 64 bytes are `c`.
[[gnu::always_inline]] inline uint64_t BitsOfSixtyFour(const char* text, char c) {
  const auto bits = [=](unsigned at) { return uint64_t{BitsOf(Equal(BlockAt(text + at), c))} << at; };
  return bits(0) | bits(kBlockBytes) | bits(2 * kBlockBytes) | bits(3 * kBlockBytes);
}

}  // namespace lakeload::blocks
