#include "delta/row_reader.h"

#include <algorithm>

#include <arrow/util/bit_util.h>

#include "base/error.h"
#include "columnar/arrays.h"

namespace lakeload::delta {
namespace {

ParquetReader OpenRecorded(const Log& log, const AddFile& file) {
  const std::string path = log.folder() + "/" + file.path();
  std::shared_ptr<arrow::io::RandomAccessFile> opened = log.store().Open(path);
  if (!opened || Unwrap(opened->GetSize(), ErrorKind::kStorage, path) != file.bytes()) {
    Fail(ErrorKind::kCorrupt, "the data file {} is {}. Restore it from a backup", log.store().Locate(path),
         opened ? "not the size that was recorded" : "gone");
  }
  return {std::move(opened), log.store().Locate(path), ErrorKind::kCorrupt};
}

}  // namespace

RowReader::RowReader(const Log& log, const FileLayout& layout, const AddFile& file)
    : layout_(layout),
      file_(file),
      parquet_(OpenRecorded(log, file)),
      deleted_(ReadDeletionVector(log, file, parquet_.rows())) {
  if (file.form() == AddFile::Form::kTable && layout.needs_field_ids() && !HasFieldIds(*parquet_.schema())) {
    Fail(ErrorKind::kCorrupt, "the table maps its columns by id, but its data file {} has no field ids",
         log.store().Locate(log.folder() + "/" + file.path()));
  }
  const std::vector<int64_t>& starts = parquet_.group_starts();
  for (int index = 0; index + 1 < std::ssize(starts); ++index)
    groups_.push_back({index, LiveRowsBefore(starts[index]), LiveRowsBefore(starts[index + 1])});
}

int64_t RowReader::LiveRowsBefore(int64_t place) const {
  return place - (std::ranges::lower_bound(deleted_, static_cast<uint64_t>(place)) - deleted_.begin());
}

FieldPtr RowReader::InFile(const FieldPtr& column) const {
  if (file_.form() == AddFile::Form::kMapped) return layout_.Stored(column);
  return file_.is_plain() ? column : layout_.StoredIn(*parquet_.schema(), column);
}

ColumnRange RowReader::RangeOf(const RowGroup& group, const FieldPtr& column) const {
  return IsPartition(column) ? ColumnRange() : parquet_.RangeOf(group.index, *InFile(column));
}

void RowReader::Select(SchemaPtr columns, GroupFilter wants) {
  arrow::FieldVector read;
  for (const FieldPtr& column : columns->fields()) {
    constants_.push_back(IsPartition(column) ? Unwrap(layout_.PartitionValue(file_, column)->GetScalar(0)) : nullptr);
    if (!constants_.back()) read.push_back(InFile(column));
  }
  parquet_.ReadAs(arrow::schema(std::move(read)));
  columns_ = std::move(columns);
  wants_ = std::move(wants);
}

BatchPtr RowReader::WithoutDeleted(const BatchPtr& batch) const {
  const uint64_t end = parquet_.next_row();
  const uint64_t start = end - batch->num_rows();
  const std::span gone(std::ranges::lower_bound(deleted_, start), std::ranges::lower_bound(deleted_, end));
  if (gone.empty()) return batch;
  const std::shared_ptr<arrow::Buffer> bits = Unwrap(arrow::AllocateBitmap(batch->num_rows()));
  std::ranges::fill(bits->mutable_span_as<uint8_t>(), 0xFF);
  for (const uint64_t place : gone)
    arrow::bit_util::ClearBit(bits->mutable_data(), static_cast<int64_t>(place - start));
  return KeepRows(*batch, arrow::BooleanArray(batch->num_rows(), bits));
}

BatchPtr RowReader::AsSelected(const arrow::RecordBatch& batch) const {
  arrow::ArrayVector columns;
  for (int read = 0; const FieldPtr& column : columns_->fields()) {
    const std::shared_ptr<arrow::Scalar>& constant = constants_[columns.size()];
    columns.push_back(constant ? Repeated(*constant, batch.num_rows())
                               : Renamed(*batch.column(read++), column->type()));
  }
  return arrow::RecordBatch::Make(columns_, batch.num_rows(), std::move(columns));
}

BatchPtr RowReader::Next() {
  while (true) {
    if (const BatchPtr batch = is_in_group_ ? parquet_.Next() : nullptr) {
      first_row_ = LiveRowsBefore(parquet_.next_row() - batch->num_rows());
      if (const BatchPtr live = WithoutDeleted(batch); live->num_rows() > 0) return AsSelected(*live);
      continue;
    }
    if (next_group_ == groups_.size()) return nullptr;
    const RowGroup& group = groups_[next_group_++];
    is_in_group_ = group.first_row < group.end_row && (!wants_ || wants_(group));
    if (is_in_group_) parquet_.KeepToGroup(group.index);
  }
}

}  // namespace lakeload::delta
