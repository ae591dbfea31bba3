#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/types.h"

namespace lakeload {

// Small ways of making and picking from arrays.

// An index below zero gives NULL.
ArrayPtr TakeRows(const arrow::Array& array, std::span<const int32_t> rows);
BatchPtr TakeRows(const arrow::RecordBatch& batch, std::span<const int32_t> rows);
BatchPtr KeepRows(const arrow::RecordBatch& batch, const arrow::BooleanArray& keep);

// Those that the rows use, which for a slice is less than its buffers hold.
int64_t BytesInMemory(const arrow::RecordBatch& rows);

ArrayPtr Repeated(const arrow::Scalar& value, int64_t rows);
ArrayPtr BooleansOf(const std::vector<bool>& values);

template <typename Array, typename Value>
ArrayPtr NumbersOf(std::vector<Value> values) {
  const auto count = std::ssize(values);
  return std::make_shared<Array>(count, arrow::Buffer::FromVector(std::move(values)));
}

// One value from what ValueText gave for it. Empty text gives NULL, unless the column is of strings.
ArrayPtr ValueOfText(const std::string& text, const arrow::Field& column);

// For buckets, which hold bytes.
std::string SerializeBatch(const arrow::RecordBatch& batch);
// One batch of all the pieces' rows. Null if there are no pieces.
BatchPtr DeserializeBatches(const SchemaPtr& schema, std::vector<std::string> pieces);

}  // namespace lakeload
