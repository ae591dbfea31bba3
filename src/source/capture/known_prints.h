#pragma once

#include <algorithm>
#include <cstdint>
#include <ranges>
#include <vector>

namespace lakeload::capture {

// A multiset of random numbers, of which it holds as large a share as fits in its memory.
class KnownPrints {
 public:
  KnownPrints(int64_t expected, int64_t memory_bytes) {
    const int64_t room = memory_bytes / kBytesPerPrint;
    if (room < expected) highest_ = UINT64_MAX / expected * room;
    // A share comes out a little larger or smaller than planned.
    prints_.reserve(std::min(expected, room + room / 64));
  }

  bool Covers(uint64_t print) const { return print <= highest_; }

  void Add(uint64_t print) {
    if (Covers(print)) prints_.push_back(print);
  }

  // To be called between the last Add and the first Take.
  void Arrange() {
    std::ranges::sort(prints_);
    is_taken_.resize(prints_.size());
    starts_.resize(prints_.size() / kPrintsPerSlot + 3);
    step_ = highest_ / (starts_.size() - 1) + 1;
    for (const uint64_t print : prints_) ++starts_[print / step_ + 1];
    for (size_t slot = 1; slot < starts_.size(); ++slot) starts_[slot] += starts_[slot - 1];
  }

  // Removes one copy of a print that is covered. False if none is left.
  bool Take(uint64_t print) {
    const auto slot = std::views::iota(starts_[print / step_], starts_[print / step_ + 1]);
    const auto first = std::ranges::partition_point(
        slot, [&](size_t at) { return prints_[at] < print || (prints_[at] == print && is_taken_[at]); });
    if (first == slot.end() || prints_[*first] != print) return false;
    is_taken_[*first] = true;
    return true;
  }

 private:
  static constexpr size_t kPrintsPerSlot = 8;
  static constexpr int64_t kBytesPerPrint = 10;

  uint64_t highest_ = UINT64_MAX;
  uint64_t step_ = 1;
  std::vector<uint64_t> prints_;
  std::vector<bool> is_taken_;
  std::vector<size_t> starts_;  // Of each run of prints that have one quotient by `step_`.
};

}  // namespace lakeload::capture
