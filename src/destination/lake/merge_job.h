#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "base/threads.h"
#include "columnar/buckets.h"
#include "delta/data_files.h"
#include "destination/lake/row_mask.h"
#include "model/manifest.h"

// What the parts of a merge share. A merge never changes a row in place: it decides which staged rows land and which
// stored rows go, and then marks those in deletion vectors, or writes again just the files that lose some.
// Rows are numbered among the live rows of their file.
namespace lakeload {

struct MergeJob {
  const delta::DataFiles& data;
  const WriteRule& rule;
  SchemaPtr table_schema;
  SchemaPtr staged_schema;     // All the staged files have these columns.
  const delta::Files& staged;  // In arrival order.
  const delta::Files& stored;
  int64_t memory_bytes;

  // How many files are worked on at once.
  int width() const { return static_cast<int>(std::clamp<int64_t>(memory_bytes / (96 << 20), 1, CoreCount())); }

  SchemaPtr ColumnsNamed(const Names& names) const {
    arrow::FieldVector fields;
    for (const std::string& name : names) fields.push_back(table_schema->GetFieldByName(name));
    return arrow::schema(std::move(fields));
  }

  // Calls `take(batch, first_row)` for each batch of the row groups that are wanted, and returns the file's rows.
  int64_t Read(const delta::AddFile& file, const SchemaPtr& columns, const auto& take,
               delta::GroupFilter wants = nullptr) const {
    return data.Read(
        file, columns, [&](const BatchPtr& batch, int64_t first_row) { take(*batch, first_row); }, std::move(wants));
  }
  // Likewise for the row groups that hold any of `rows`.
  void ReadSome(const delta::AddFile& file, const SchemaPtr& columns, const RowMask& rows, const auto& take) const {
    if (!rows.HasAny(0, rows.rows())) return;
    Read(file, columns, take,
         [&](const delta::RowGroup& group) { return rows.HasAny(group.first_row, group.end_row); });
  }
};

// A row of one of the job's staged or stored files. Staged rows compare in arrival order.
struct RowRef {
  uint32_t file = 0;
  uint32_t row = 0;
  auto operator<=>(const RowRef&) const = default;
};

struct RowPair {
  RowRef staged;
  RowRef stored;
};

// What is to become of each row.
struct MergeVerdicts {
  explicit MergeVerdicts(const MergeJob& job)
      : landing(job.staged.size()),
        leaving(job.stored.size()),
        ties(job.stored.size(), job.memory_bytes / 16),
        heirs(job.stored.size(), job.memory_bytes / 16) {}

  std::vector<RowMask> landing;  // By staged file.
  std::vector<RowMask> leaving;  // By stored file; with no rows for a file that was not read.
  // RowPairs by stored file: updates at the stored row's own position, and updates that keep some of its columns.
  Buckets ties;
  Buckets heirs;
  Counts counts;
  int64_t lost_rows = 0;  // Of a fold: the keys that it leaves without a live row.
};

// Plain structs as the records of buckets.
template <typename Record>
std::string_view BytesOf(const Record& record) {
  return {reinterpret_cast<const char*>(&record), sizeof(record)};
}

template <typename Record>
std::vector<Record> TakeSorted(Buckets& buckets, size_t bucket, const auto& sort_key) {
  std::vector<Record> records;
  for (std::string& piece : buckets.Take(bucket)) {
    const size_t before = records.size();
    records.resize(before + piece.size() / sizeof(Record));
    std::memcpy(static_cast<void*>(&records[before]), piece.data(), piece.size());
    piece = {};
  }
  std::ranges::sort(records, {}, sort_key);
  return records;
}

}  // namespace lakeload
