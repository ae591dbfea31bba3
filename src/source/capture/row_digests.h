#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/posix_file.h"
#include "columnar/parquet_writer.h"

// What a capture keeps of the rows that it has read. docs/formats.md describes the stored form.
namespace lakeload::capture {

// A row for each of `rows`: the `key` columns and then 64 bits of its digest or, with no key, the two halves of all
// 128. The digest is the same whatever the order of the columns, and whatever NULL columns are added, except for
// those in `nulls_count`.
BatchPtr DigestsOf(const arrow::RecordBatch& rows, const Names& key, const Names& nulls_count = {});

// Gathers digests in a scratch file.
class DigestWriter {
 public:
  void Write(const arrow::RecordBatch& digests);
  // Null if it has had no rows.
  std::shared_ptr<const PosixFile> Close();

  int64_t rows() const { return rows_; }
  // The same for the same rows in any order.
  std::string Summary() const { return std::format("{:016x}", sum_); }

 private:
  std::shared_ptr<PosixFile> file_;
  std::unique_ptr<ParquetWriter> writer_;
  int64_t rows_ = 0;
  int64_t group_bytes_ = 0;
  uint64_t sum_ = 0;
};

}  // namespace lakeload::capture
