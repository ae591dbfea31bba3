#pragma once

#include <string>
#include <string_view>

#include "expression/value.h"

// Python's str(), repr() and ascii().
namespace lakeload::python {

std::string_view StrOf(const Value& value, Arena& arena);
std::string ReprOf(const Value& value, Arena& arena, bool ascii_only = false);

}  // namespace lakeload::python
