#include "expression/arena.h"

#include "json/tokens.h"

namespace lakeload::python {

void Arena::Grow(size_t bytes) {
  constexpr size_t kLaterBlockBytes = 65536;
  do {
    const size_t size = blocks_.empty() ? kFirstBlockBytes : std::max(bytes, kLaterBlockBytes);
    if (size > limit_bytes_ - held_bytes_) throw BadValue("the expression needs too much memory");
    free_ = {blocks_.emplace_back(std::make_unique_for_overwrite<char[]>(size)).get(), size};
    held_bytes_ += size;
  } while (bytes > free_.size());
}

}  // namespace lakeload::python
