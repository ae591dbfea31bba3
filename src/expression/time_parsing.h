#pragma once

#include <string_view>

#include "expression/value.h"

// Both throw if the text does not fit.
namespace lakeload::python {

// For a date, datetime or time.
Value FromIsoFormat(Kind kind, std::string_view text);

// With English names of days and months. The result may view `text`.
Value Strptime(std::string_view text, std::string_view format);

}  // namespace lakeload::python
