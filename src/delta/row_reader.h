#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "columnar/parquet_reader.h"
#include "columnar/statistics.h"
#include "delta/deletion_vector.h"
#include "delta/file_layout.h"

namespace lakeload::delta {

// A row group of a data file. Rows are numbered among the file's live rows alone.
struct RowGroup {
  int index = 0;
  int64_t first_row = 0;
  int64_t end_row = 0;
};
using GroupFilter = std::function<bool(const RowGroup&)>;

// Reads the live rows of one data file as the table shows them.
class RowReader {
 public:
  // Throws if the file is gone or is not the size that was recorded. `layout` must outlive it.
  RowReader(const Log& log, const FileLayout& layout, const AddFile& file);

  int64_t rows() const { return parquet_.rows() - std::ssize(deleted_); }
  const DeletedRows& deleted() const { return deleted_; }
  const std::vector<RowGroup>& groups() const { return groups_; }
  ColumnRange RangeOf(const RowGroup& group, const FieldPtr& column) const;

  // Call it before Next. Columns that the file lacks are null, and groups that `wants` turns down are passed over.
  void Select(SchemaPtr columns, GroupFilter wants = nullptr);
  void FitBatchesTo(int64_t memory_bytes) { parquet_.FitBatchesTo(memory_bytes); }
  // Null at the end.
  BatchPtr Next();
  // The number of the first row of the batch that Next last gave.
  int64_t first_row() const { return first_row_; }

 private:
  FieldPtr InFile(const FieldPtr& column) const;
  bool IsPartition(const FieldPtr& column) const { return layout_.IsInLog(file_, column->name()); }
  int64_t LiveRowsBefore(int64_t place) const;
  BatchPtr WithoutDeleted(const BatchPtr& batch) const;
  BatchPtr AsSelected(const arrow::RecordBatch& batch) const;

  const FileLayout& layout_;
  AddFile file_;
  ParquetReader parquet_;
  DeletedRows deleted_;
  std::vector<RowGroup> groups_;
  SchemaPtr columns_;
  arrow::ScalarVector constants_;  // By selected column; null for those that are read.
  GroupFilter wants_;
  size_t next_group_ = 0;
  bool is_in_group_ = false;
  int64_t first_row_ = 0;
};

}  // namespace lakeload::delta
