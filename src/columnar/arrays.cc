#include "columnar/arrays.h"

#include <arrow/compute/api_vector.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/api.h>
#include <arrow/util/byte_size.h>

#include "base/error.h"
#include "columnar/cast.h"

namespace lakeload {
namespace {

ArrayPtr IndicesOf(std::span<const int32_t> rows) {
  arrow::Int32Builder indices;
  Check(indices.Reserve(std::ssize(rows)));
  for (const int32_t row : rows) row < 0 ? indices.UnsafeAppendNull() : indices.UnsafeAppend(row);
  return Unwrap(indices.Finish());
}

}  // namespace

ArrayPtr TakeRows(const arrow::Array& array, std::span<const int32_t> rows) {
  return Unwrap(arrow::compute::Take(array, *IndicesOf(rows)));
}

BatchPtr TakeRows(const arrow::RecordBatch& batch, std::span<const int32_t> rows) {
  const ArrayPtr indices = IndicesOf(rows);
  arrow::ArrayVector columns;
  for (const ArrayPtr& column : batch.columns()) columns.push_back(Unwrap(arrow::compute::Take(*column, *indices)));
  return arrow::RecordBatch::Make(batch.schema(), indices->length(), std::move(columns));
}

BatchPtr KeepRows(const arrow::RecordBatch& batch, const arrow::BooleanArray& keep) {
  if (keep.false_count() == 0) return batch.Slice(0);
  // Arrow filters a column in runs of rows, but a whole batch row by row.
  arrow::ArrayVector columns;
  columns.reserve(batch.num_columns());
  for (const ArrayPtr& column : batch.columns())
    columns.push_back(Unwrap(arrow::compute::Filter(column, keep)).make_array());
  return arrow::RecordBatch::Make(batch.schema(), keep.true_count(), std::move(columns));
}

int64_t BytesInMemory(const arrow::RecordBatch& rows) {
  int64_t bytes = 0;
  for (const std::shared_ptr<arrow::ArrayData>& column : rows.column_data()) {
    // Arrow's own count builds arrays, which takes longer than encoding a few rows.
    if (const int width = column->type->byte_width(); width > 0) {
      bytes += width * column->length;
    } else if (column->type->id() == arrow::Type::STRING && column->length > 0) {
      const auto* offsets = column->GetValues<int32_t>(1);
      bytes += offsets[column->length] - offsets[0] + int64_t{sizeof(int32_t)} * column->length;
    } else if (column->type->id() == arrow::Type::BOOL) {
      bytes += column->length / 8;
    } else {
      bytes += Unwrap(arrow::util::ReferencedBufferSize(*column));
    }
  }
  return bytes;
}

ArrayPtr Repeated(const arrow::Scalar& value, int64_t rows) { return Unwrap(arrow::MakeArrayFromScalar(value, rows)); }

ArrayPtr BooleansOf(const std::vector<bool>& values) {
  arrow::BooleanBuilder builder;
  Check(builder.AppendValues(values));
  return Unwrap(builder.Finish());
}

ArrayPtr ValueOfText(const std::string& text, const arrow::Field& column) {
  if (text.empty() && column.type()->id() != arrow::Type::STRING)
    return Unwrap(arrow::MakeArrayOfNull(column.type(), 1));
  return CastExactly(Repeated(arrow::StringScalar(text), 1), column, {},
                     [](int64_t) { return "a truncation or purge"; });
}

std::string SerializeBatch(const arrow::RecordBatch& batch) {
  return Unwrap(arrow::ipc::SerializeRecordBatch(batch, arrow::ipc::IpcWriteOptions::Defaults()))->ToString();
}

BatchPtr DeserializeBatches(const SchemaPtr& schema, std::vector<std::string> pieces) {
  arrow::RecordBatchVector batches;
  for (std::string& bytes : pieces) {
    arrow::io::BufferReader reader(arrow::Buffer::FromString(std::move(bytes)));
    batches.push_back(
        Unwrap(arrow::ipc::ReadRecordBatch(schema, nullptr, arrow::ipc::IpcReadOptions::Defaults(), &reader)));
  }
  return batches.empty() ? nullptr : Unwrap(arrow::ConcatenateRecordBatches(batches));
}

}  // namespace lakeload
