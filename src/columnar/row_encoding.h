#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "model/manifest.h"
#include "model/types.h"

namespace lakeload {

// Appends bytes that stand for a value of a table type. Encodings of one type are equal exactly when the values are
// (NULL equals NULL, NaN equals NaN), compare as the values do (NULL lowest, NaN highest), and none is the start of
// another, so those of several columns can be strung together. Captures store digests of them, so they can never
// change.
void EncodeValue(const arrow::Array& array, int64_t row, std::string& out);

inline void EncodeRow(std::span<const ArrayPtr> columns, int64_t row, std::string& out) {
  for (const ArrayPtr& column : columns) EncodeValue(*column, row, out);
}

inline std::string EncodedRow(std::span<const ArrayPtr> columns, int64_t row) {
  std::string bytes;
  EncodeRow(columns, row, bytes);
  return bytes;
}

inline arrow::ArrayVector ColumnsOf(const arrow::RecordBatch& batch, const std::vector<std::string>& names) {
  arrow::ArrayVector columns;
  for (const std::string& name : names) columns.push_back(batch.GetColumnByName(name));
  return columns;
}

// The encoding of a truncation's position in the rule's order columns, which `columns` has.
std::string EncodedPosition(const Truncation& truncation, const WriteRule& rule, const arrow::Schema& columns);

// An encoding no lower than that of any string that starts with the encoded one.
std::string RaisePastPrefix(std::string encoded_string);

}  // namespace lakeload
