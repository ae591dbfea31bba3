#include "source/capture/row_sieve.h"

#include <arrow/io/file.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/ids.h"
#include "base/threads.h"
#include "columnar/arrays.h"
#include "columnar/cast.h"
#include "columnar/parquet_reader.h"
#include "columnar/row_encoding.h"
#include "source/capture/row_key.h"

namespace lakeload::capture {
namespace {

constexpr size_t kEntryBuckets = 1024;

// Calls `take(digests, first_row)` for each batch of a file.
void ReadDigests(ParquetReader reader, const auto& take) {
  for (int64_t first_row = 0; const BatchPtr digests = reader.Next(); first_row += digests->num_rows())
    take(digests, first_row);
}

BatchPtr WithoutLastColumn(const arrow::RecordBatch& rows) { return Unwrap(rows.RemoveColumn(rows.num_columns() - 1)); }

}  // namespace

// A row of either reading. 88 bits of a hash stand for its key, or for the first half of its digest.
struct RowSieve::Entry {
  uint64_t identity;
  uint64_t digest;
  uint64_t identity_end : 24;
  State state : 2;
  uint64_t row : 38;

  auto Identity() const { return std::pair<uint64_t, uint64_t>(identity, uint64_t{identity_end}); }
};

// Files an entry for each row, in the state that `state_of(row, print)` gives.
void RowSieve::Enter(const arrow::RecordBatch& digests, int64_t first_row, const auto& state_of) {
  const auto identifying = std::span(digests.columns()).first(digests.num_columns() - 1);
  const auto* values = digests.columns().back()->data()->GetValues<uint64_t>(1);
  std::string bytes;
  for (int32_t row = 0; row < digests.num_rows(); ++row) {
    bytes.clear();
    EncodeRow(identifying, row, bytes);
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    Entry entry{hash.high64, values[row], hash.low64 >> 40U, State::kEarlier, static_cast<uint64_t>(first_row + row)};
    entry.state = state_of(row, XXH3_64bits_withSeed(&entry, 2 * sizeof(uint64_t), seed_));
    entry_writer_.Add(entry.identity % kEntryBuckets, {reinterpret_cast<const char*>(&entry), sizeof(entry)});
  }
}

// Once the table's key has been given another type, every earlier key would otherwise seem to have gone.
BatchPtr RowSieve::WithPresentKeyTypes(BatchPtr digests) const {
  const Origin origin = [this](int64_t /*row*/) {
    return std::format("{} needs --full-refresh, as its key has another type than at its last load", settings_.table);
  };
  for (int column = 0; settings_.columns && column + 1 < digests->num_columns(); ++column) {
    const FieldPtr field = settings_.columns->GetFieldByName(digests->column_name(column));
    if (!field || field->type()->Equals(*digests->column(column)->type())) continue;
    digests = Unwrap(digests->SetColumn(column, field, CastExactly(digests->column(column), *field, {}, origin)));
  }
  return digests;
}

RowSieve::RowSieve(TableSink& table, Settings settings)
    : table_(table),
      settings_(std::move(settings)),
      seed_(RandomBits()),
      entries_(kEntryBuckets, settings_.memory_bytes / 16),
      entry_writer_(entries_) {
  std::ranges::sort(settings_.key);
  const Bookmark* earlier = settings_.earlier;
  if (earlier == nullptr || !earlier->has_digests || earlier->detail.at("rows") == 0) return;
  earlier_ = table_.OpenAttachment();
  if (!earlier_) {
    Fail(ErrorKind::kCorrupt,
         "{}: the row digests of its last load are gone from its ledger. If another run was loading it, run again; "
         "otherwise add --full-refresh",
         settings_.table);
  }
  ParquetReader reader(earlier_, "the row digests of " + settings_.table, ErrorKind::kCorrupt);
  is_gone_.resize(reader.rows());
  if (!settings_.passes_all) prints_.emplace(reader.rows(), settings_.memory_bytes / 4);
  ReadDigests(std::move(reader), [&](const BatchPtr& digests, int64_t first_row) {
    Enter(*WithPresentKeyTypes(digests), first_row, [&](int32_t /*row*/, uint64_t print) {
      if (prints_) prints_->Add(print);
      return State::kEarlier;
    });
  });
  if (prints_) prints_->Arrange();
}

std::vector<int32_t> RowSieve::Sift(const arrow::RecordBatch& rows, const std::vector<int32_t>* remembered) {
  std::vector<int32_t> passed;
  if (!earlier_ && settings_.key.empty() && remembered != nullptr) {
    digests_.Write(*DigestsOf(*TakeRows(rows, *remembered), {}));
    passed = std::views::iota(0, static_cast<int32_t>(rows.num_rows())) | std::ranges::to<std::vector>();
  } else {
    const BatchPtr digests = DigestsOf(rows, settings_.key, nulls_count_);
    digests_.Write(*(remembered != nullptr ? TakeRows(*digests, *remembered) : digests));
    std::vector<int32_t> waiting;
    Enter(*digests, rows_, [&](int32_t row, uint64_t print) {
      const bool must_wait = prints_ && !prints_->Covers(print);
      if (prints_ && !must_wait && prints_->Take(print)) return State::kDropped;
      (must_wait ? waiting : passed).push_back(row);
      return must_wait ? State::kWaiting : State::kPassed;
    });
    if (!waiting.empty()) Wait(rows, waiting);
    table_.Skip(rows.num_rows() - std::ssize(passed) - std::ssize(waiting));
  }
  rows_ += rows.num_rows();
  return passed;
}

void RowSieve::Wait(const arrow::RecordBatch& rows, const std::vector<int32_t>& waiting) {
  std::vector<int64_t> numbers(waiting.begin(), waiting.end());
  for (int64_t& number : numbers) number += rows_;
  const BatchPtr numbered = Unwrap(
      TakeRows(rows, waiting)->AddColumn(rows.num_columns(), "", NumbersOf<arrow::Int64Array>(std::move(numbers))));
  const std::string bytes = SerializeBatch(*numbered);
  if (!waiting_file_) waiting_file_ = PosixFile::Temporary();
  const bool repeats_schema = !waiting_.empty() && waiting_.back().schema->Equals(*numbered->schema());
  waiting_.emplace_back(repeats_schema ? waiting_.back().schema : numbered->schema(), waiting_file_->Size(),
                        bytes.size());
  waiting_file_->Write(bytes);
}

void RowSieve::Settle(size_t bucket) {
  std::vector<Entry> entries;
  for (const std::string& piece : entries_.Take(bucket)) {
    const size_t before = entries.size();
    entries.resize(before + piece.size() / sizeof(Entry));
    std::memcpy(&entries[before], piece.data(), piece.size());
  }
  std::ranges::sort(entries, [](const Entry& a, const Entry& b) {
    if (a.identity != b.identity) return a.identity < b.identity;
    return std::tuple(a.Identity(), a.digest, State{a.state}) < std::tuple(b.Identity(), b.digest, State{b.state});
  });
  const std::scoped_lock lock(mutex_);
  for (const auto same_key :
       entries | std::views::chunk_by([](const Entry& a, const Entry& b) { return a.Identity() == b.Identity(); })) {
    const Entry* last_read = nullptr;
    int64_t copies_left = 0;
    for (const Entry& entry : same_key) {
      if (&entry != &same_key.front() && entry.digest != (&entry - 1)->digest) copies_left = 0;
      if (entry.state == State::kEarlier) {
        ++copies_left;
        continue;
      }
      if (last_read != nullptr && last_read->digest != entry.digest && !settings_.key.empty())
        FailForTwins(static_cast<int64_t>(entry.row));
      last_read = &entry;
      is_new_[entry.row] = copies_left-- <= 0;
      // The prints are short enough for two rows to share one, but not under another seed as well.
      if (is_new_[entry.row] && entry.state == State::kDropped)
        Fail(ErrorKind::kRetry, "{}: by a rare chance, a changed row passed for another. Run it again",
             settings_.table);
    }
    if (last_read == nullptr) is_gone_[same_key.front().row] = true;
  }
}

void RowSieve::FailForTwins(int64_t row) const {
  std::string key;
  const auto file = Unwrap(arrow::io::ReadableFile::Open(dup(digest_file_->descriptor())));
  ReadDigests({file, settings_.table, ErrorKind::kInternal}, [&](const BatchPtr& digests, int64_t first_row) {
    if (row >= first_row && row < first_row + digests->num_rows())
      key = KeyText(*WithoutLastColumn(*digests), row - first_row);
  });
  Fail(ErrorKind::kBadInput,
       "{}: the source has different rows with {}, so it is not one copy of a table with that key. Choose a unique "
       "--key, or load one copy at a time",
       settings_.table, key);
}

void RowSieve::ReleaseWaiting(const TakeBatch& take) {
  for (const WaitingBatch& waiting : waiting_) {
    std::vector<std::string> bytes(1, std::string(waiting.bytes, '\0'));
    waiting_file_->ReadAt(waiting.offset, bytes[0]);
    const BatchPtr rows = DeserializeBatches(waiting.schema, std::move(bytes));
    const arrow::Int64Array numbers(rows->column_data().back());
    std::vector<int32_t> fresh;
    for (int32_t row = 0; row < rows->num_rows(); ++row) {
      if (is_new_[numbers.Value(row)]) fresh.push_back(row);
    }
    table_.Skip(rows->num_rows() - std::ssize(fresh));
    if (!fresh.empty()) take(TakeRows(*WithoutLastColumn(*rows), fresh));
  }
  waiting_file_.reset();
}

void RowSieve::Finish(const TakeBatch& take_rows, const TakeBatch& take_gone_keys) {
  prints_.reset();
  digest_file_ = digests_.Close();
  entry_writer_.Flush();
  is_new_.resize(rows_);
  ParallelFor(kEntryBuckets, CoreCount(), [this](size_t bucket) { Settle(bucket); });
  ReleaseWaiting(take_rows);
  if (!take_gone_keys || !std::ranges::contains(is_gone_, true)) return;
  ReadDigests({earlier_, settings_.table, ErrorKind::kCorrupt}, [&](const BatchPtr& digests, int64_t first_row) {
    std::vector<int32_t> gone;
    for (int32_t row = 0; row < digests->num_rows(); ++row) {
      if (is_gone_[first_row + row]) gone.push_back(row);
    }
    if (!gone.empty()) take_gone_keys(TakeRows(*WithoutLastColumn(*digests), gone));
  });
}

void RowSieve::Advance(Bookmark bookmark) {
  bookmark.has_digests = true;
  bookmark.detail["rows"] = digests_.rows();
  bookmark.detail["sum"] = digests_.Summary();
  table_.Advance(bookmark.Format());
  table_.Attach(digest_file_);
}

}  // namespace lakeload::capture
