#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <vector>

namespace lakeload {

// A bit for each row of a file. Different threads may set bits at once.
class RowMask {
 public:
  RowMask() = default;
  explicit RowMask(int64_t rows, bool all = false) : rows_(rows), words_((rows + 63) / 64, all ? ~uint64_t{0} : 0) {
    if (all && rows % 64 != 0) words_.back() >>= 64 - rows % 64;
  }

  void Set(uint64_t row) { std::atomic_ref(words_[row / 64]).fetch_or(Bit(row), std::memory_order_relaxed); }
  void Clear(uint64_t row) { std::atomic_ref(words_[row / 64]).fetch_and(~Bit(row), std::memory_order_relaxed); }
  bool Has(uint64_t row) const { return (words_[row / 64] & Bit(row)) != 0; }

  // Whether any row from `first` to before `end` is set.
  bool HasAny(int64_t first, int64_t end) const {
    for (int64_t row = first; row < std::min(end, rows_); row = (row | 63) + 1) {
      const uint64_t rest = words_[row / 64] >> (row % 64);
      if (rest != 0) return row + std::countr_zero(rest) < end;
    }
    return false;
  }
  // In ascending order.
  void ForEach(const auto& take) const {
    for (size_t index = 0; index < words_.size(); ++index) {
      for (uint64_t word = words_[index]; word != 0; word &= word - 1) take(64 * index + std::countr_zero(word));
    }
  }

  int64_t rows() const { return rows_; }
  int64_t Count() const {
    return std::ranges::fold_left(words_, int64_t{0},
                                  [](int64_t sum, uint64_t word) { return sum + std::popcount(word); });
  }

 private:
  static uint64_t Bit(uint64_t row) { return uint64_t{1} << (row % 64); }

  int64_t rows_ = 0;
  std::vector<uint64_t> words_;
};

}  // namespace lakeload
