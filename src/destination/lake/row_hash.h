#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string>

#include <xxhash.h>

#include "columnar/row_encoding.h"

namespace lakeload {

// Wide enough to stand for the row's values when rows are compared. It is never stored.
using RowHash = std::array<uint64_t, 2>;

inline RowHash HashRow(std::span<const ArrayPtr> columns, int64_t row) {
  thread_local std::string bytes;
  bytes.clear();
  EncodeRow(columns, row, bytes);
  return std::bit_cast<RowHash>(XXH3_128bits(bytes.data(), bytes.size()));
}

}  // namespace lakeload
