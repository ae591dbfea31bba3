#pragma once

#include <cstddef>

namespace lakeload {

// Of any input. docs/inputs.md lists the other limits.
inline constexpr size_t kMaxColumns = 32'768;

}  // namespace lakeload
