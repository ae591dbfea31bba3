#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <arrow/io/interfaces.h>

#include "base/error.h"
#include "base/text.h"
#include "columnar/statistics.h"
#include "model/types.h"

namespace parquet::arrow {
class FileReader;
}

namespace lakeload {

// Reads a Parquet file from start to end, a few megabytes at a time.
class ParquetReader {
 public:
  // A file that cannot be read throws an error of the kind `fault` that starts with `name`.
  ParquetReader(std::shared_ptr<arrow::io::RandomAccessFile> file, std::string name, ErrorKind fault);
  ParquetReader(ParquetReader&&) noexcept;
  ~ParquetReader();

  const SchemaPtr& schema() const { return schema_; }
  int64_t rows() const;
  // Those that the footer shows to hold no NULL.
  Names NullFreeColumns() const;
  // Whether it has dates or times before 1900, and lacks kSparkVersionKey.
  bool LeavesCalendarInDoubt() const;

  // From now on batches have just these columns, found by name and cast exactly; those that the file lacks are null.
  // Call it before Next.
  void ReadAs(SchemaPtr wanted);

  // Makes batches larger if that much memory is at hand for reading and using them. Those that are written out again
  // then take a tenth less time. Call it before Next.
  void FitBatchesTo(int64_t memory_bytes);

  // The first row of each row group, and then the number of all rows.
  const std::vector<int64_t>& group_starts() const { return group_starts_; }
  ColumnRange RangeOf(int group, const arrow::Field& column) const;
  // Next then reads just this row group, from its start.
  void KeepToGroup(int group);

  // Null at the end.
  BatchPtr Next();
  int64_t next_row() const { return next_row_; }

 private:
  void ChooseLeaves();
  int64_t RowsPerBatch() const;
  void Start(int first_group, int end_group);
  BatchPtr Shape(const arrow::RecordBatch& batch) const;

  std::string name_;
  ErrorKind fault_;
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  SchemaPtr schema_;
  Names instants_;  // The INT96 columns.
  SchemaPtr wanted_;
  std::vector<int> wanted_at_;  // Each wanted column's place in a batch as it is read, or -1.
  std::optional<std::vector<int>> leaves_;
  std::vector<int64_t> group_starts_ = {0};
  int64_t memory_bytes_ = 0;
  int64_t row_bytes_ = 1;  // The most that the footer or a batch has shown.
  int64_t next_row_ = 0;
  int64_t end_row_ = 0;
};

}  // namespace lakeload
