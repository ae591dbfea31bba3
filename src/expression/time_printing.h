#pragma once

#include <string>
#include <string_view>

#include "expression/value.h"

namespace lakeload::python {

// For a date, datetime or time. `timespec` is as for Python's isoformat.
std::string IsoFormat(const Value& moment, std::string_view separator = "T", std::string_view timespec = "auto");
std::string Strftime(const Value& moment, std::string_view format);

// For any value with a zone.
std::string ZoneName(const Value& zoned);

// str() and repr() of any temporal value.
std::string TemporalStr(const Value& value);
std::string TemporalRepr(const Value& value, Arena& arena, bool ascii_only);

}  // namespace lakeload::python
