#pragma once

#include <string>
#include <string_view>

#include "expression/value.h"

namespace lakeload::python {

// Python's format(value, format), which is what follows the colon in an f-string.
std::string Formatted(const Value& value, std::string_view format, Arena& arena);

// Python's `pattern % values`.
std::string Interpolated(std::string_view pattern, const Value& values, Arena& arena);

}  // namespace lakeload::python
