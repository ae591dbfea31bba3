#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "columnar/buckets.h"
#include "source/capture/bookmark.h"
#include "source/capture/database.h"
#include "source/capture/known_prints.h"
#include "source/capture/row_digests.h"

namespace lakeload::capture {

// Tells the rows of a reading that are new or changed from those that the last reading had, in bounded memory.
// Rows are decided as they come while the earlier digests fit; the rest wait in a scratch file until the end.
// Without a key, as many copies of a row are held back as there were before.
class RowSieve {
 public:
  struct Settings {
    std::string table;                  // For messages.
    Names key;                          // Rows that share one must be alike.
    SchemaPtr columns;                  // Of the rows to come, if there is a key and they are known.
    const Bookmark* earlier = nullptr;  // Null to start afresh.
    bool passes_all = false;            // The earlier digests serve only to find the keys that have gone.
    int64_t memory_bytes = 0;
  };

  // Reads the digests that are attached to the checkpoint that `table` has resumed from.
  RowSieve(TableSink& table, Settings settings);

  // From now on, a row with NULL in this column differs from one that lacks the column.
  void CountNullsOf(const std::string& column) { nulls_count_.push_back(column); }
  // Gives the rows that are known by now to be new. The next reading will know those that are `remembered`, or all.
  std::vector<int32_t> Sift(const arrow::RecordBatch& rows, const std::vector<int32_t>* remembered = nullptr);
  // For the end of a complete reading. Passes on the other new rows, and then the keys that only the earlier one had.
  void Finish(const TakeBatch& take_rows, const TakeBatch& take_gone_keys = nullptr);
  // Leaves the table with this reading's digests, and with a bookmark that differs whenever they do.
  void Advance(Bookmark bookmark);

  int64_t rows() const { return rows_; }

 private:
  enum class State : uint8_t { kEarlier, kDropped, kPassed, kWaiting };
  struct Entry;
  struct WaitingBatch {
    SchemaPtr schema;  // The last column has the rows' numbers.
    int64_t offset = 0;
    size_t bytes = 0;
  };

  void Enter(const arrow::RecordBatch& digests, int64_t first_row, const auto& state_of);
  BatchPtr WithPresentKeyTypes(BatchPtr digests) const;
  void Wait(const arrow::RecordBatch& rows, const std::vector<int32_t>& waiting);
  void Settle(size_t bucket);
  void ReleaseWaiting(const TakeBatch& take);
  [[noreturn]] void FailForTwins(int64_t row) const;

  TableSink& table_;
  Settings settings_;
  uint64_t seed_;
  Names nulls_count_;
  std::shared_ptr<arrow::io::RandomAccessFile> earlier_;
  std::optional<KnownPrints> prints_;
  Buckets entries_;
  BucketWriter entry_writer_;
  DigestWriter digests_;
  std::shared_ptr<const PosixFile> digest_file_;
  std::unique_ptr<PosixFile> waiting_file_;
  std::vector<WaitingBatch> waiting_;
  int64_t rows_ = 0;
  std::mutex mutex_;
  std::vector<bool> is_new_;   // By this reading's rows.
  std::vector<bool> is_gone_;  // By the earlier one's.
};

}  // namespace lakeload::capture
