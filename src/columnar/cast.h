#pragma once

#include "columnar/column_builder.h"
#include "model/changes.h"
#include "model/types.h"

namespace lakeload {

// Converts any Arrow array to a column's type. No value is cut, wrapped or rounded, except that a floating-point
// column takes the nearest. Throws at the first that does not fit, naming its origin. Given `faults`, it notes each
// such row there instead, and that row of the result is to be dropped.
ArrayPtr CastExactly(const ArrayPtr& array, const arrow::Field& column, TextRules rules, const Origin& origin,
                     RowFaults* faults = nullptr);

// The same values without a layer of encoding, such as a dictionary. Null when there is none to take off.
ArrayPtr WithoutEncoding(const ArrayPtr& array, const arrow::DataType& wanted);

}  // namespace lakeload
