#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "base/threads.h"
#include "columnar/buckets.h"
#include "delta/log.h"
#include "model/manifest.h"

// What the parts of a merge share. A merge never changes a row in place: it decides which staged rows land and which
// stored rows go, and then writes again just the files that lose some of their rows.
namespace lakeload {

struct MergeJob {
  const delta::Log& log;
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

  // Calls `take(batch, first_row)` for each batch of a file's rows, and returns their number.
  int64_t Read(const delta::AddFile& file, const SchemaPtr& columns, const auto& take) const {
    ParquetReader reader = log.OpenData(file);
    reader.ReadAs(columns);
    int64_t first_row = 0;
    while (const BatchPtr batch = reader.Next()) {
      take(*batch, first_row);
      first_row += batch->num_rows();
    }
    return first_row;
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

// A bit for each row of a file. Different threads may set bits at once.
class RowMask {
 public:
  RowMask() = default;
  explicit RowMask(int64_t rows, bool all = false) : rows_(rows), words_((rows + 63) / 64, all ? ~uint64_t{0} : 0) {
    if (all && rows % 64 != 0) words_.back() >>= 64 - rows % 64;
  }

  void Set(uint64_t row) { std::atomic_ref(words_[row / 64]).fetch_or(Bit(row), std::memory_order_relaxed); }
  void Clear(uint64_t row) { std::atomic_ref(words_[row / 64]).fetch_and(~Bit(row), std::memory_order_relaxed); }
  bool Has(uint64_t row) const { return (words_[row / 64] & Bit(row)) != 0; }

  int64_t rows() const { return rows_; }
  int64_t Count() const {
    return std::ranges::fold_left(words_, int64_t{0},
                                  [](int64_t sum, uint64_t word) { return sum + std::popcount(word); });
  }

 private:
  static uint64_t Bit(uint64_t row) { return uint64_t{1} << (row % 64); }

  int64_t rows_ = 0;
  std::vector<uint64_t> words_;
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
