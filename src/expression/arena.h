#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace lakeload::python {

// Memory for values, all of which is given back at once.
class Arena {
 public:
  // Asking for more than `limit_bytes` between two resets throws BadValue.
  explicit Arena(size_t limit_bytes) : limit_bytes_(limit_bytes) {}

  char* Allocate(size_t bytes) {
    bytes = (bytes + kAlignment - 1) & ~(kAlignment - 1);
    if (bytes > free_.size()) Grow(bytes);
    char* const start = free_.data();
    free_ = free_.subspan(bytes);
    return start;
  }

  template <typename T>
  std::span<const T> Keep(std::span<const T> items) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= kAlignment);
    T* const start = reinterpret_cast<T*>(Allocate(items.size_bytes()));
    return {start, std::uninitialized_copy(items.begin(), items.end(), start)};
  }

  template <typename T>
  std::span<T> New(size_t count) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= kAlignment);
    T* const start = reinterpret_cast<T*>(Allocate(count * sizeof(T)));
    return {start, std::uninitialized_value_construct_n(start, count)};
  }

  std::string_view Keep(std::string_view text) { return std::string_view(Keep(std::span(text))); }

  // Keeps the first block, so that small evaluations never allocate.
  void Reset() {
    if (blocks_.size() > 1) blocks_.resize(1);
    free_ = {blocks_.empty() ? nullptr : blocks_.front().get(), blocks_.size() * kFirstBlockBytes};
    held_bytes_ = free_.size();
  }

 private:
  static constexpr size_t kAlignment = 8;
  static constexpr size_t kFirstBlockBytes = 8192;

  void Grow(size_t bytes);

  size_t limit_bytes_;
  size_t held_bytes_ = 0;
  std::span<char> free_;
  std::vector<std::unique_ptr<char[]>> blocks_;
};

}  // namespace lakeload::python
