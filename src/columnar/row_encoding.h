#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "model/types.h"

namespace lakeload {

// Appends bytes that stand for a value of a table type. Encodings of one type are equal exactly when the values are
// (NULL equals NULL, NaN equals NaN), compare as the values do (NULL lowest, NaN highest), and none is the start of
// another, so those of several columns can be strung together. They are never stored.
void EncodeValue(const arrow::Array& array, int64_t row, std::string& out);

inline void EncodeRow(std::span<const ArrayPtr> columns, int64_t row, std::string& out) {
  for (const ArrayPtr& column : columns) EncodeValue(*column, row, out);
}

// An encoding no lower than that of any string that starts with the encoded one.
std::string RaisePastPrefix(std::string encoded_string);

}  // namespace lakeload
