#pragma once

#include "columnar/column_builder.h"
#include "model/changes.h"
#include "model/types.h"

namespace lakeload {

// Converts any Arrow array to a column's type. No value is cut, wrapped or rounded, except that a floating-point
// column takes the nearest. Throws at the first that does not fit, naming its origin.
ArrayPtr CastExactly(const ArrayPtr& array, const arrow::Field& column, TextRules rules, const Origin& origin);

}  // namespace lakeload
