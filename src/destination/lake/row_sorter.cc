#include "destination/lake/row_sorter.h"

#include <numeric>
#include <queue>

#include "base/error.h"
#include "columnar/arrays.h"
#include "columnar/row_encoding.h"

namespace lakeload {
namespace {

constexpr int64_t kRunsMergedAtOnce = 32;
constexpr int64_t kLongestRunBytes = 1 << 30;  // A column of strings holds 2 GiB at most.
constexpr int64_t kSortBytesPerRow = 32;

}  // namespace

// A place in a run. The rows of `piece` from `first` up to `next` are merged, but not yet passed on.
struct RowSorter::Cursor {
  std::span<const ScratchFile::Extent> unread;
  BatchPtr piece;
  arrow::ArrayVector by;
  int32_t first = 0;
  int32_t next = 0;
  std::string key;  // Of the next row.
};

// Sorting a run holds its rows twice, and their keys. The rest is left to whoever reads and writes.
RowSorter::RowSorter(Names by, int64_t memory_bytes)
    : by_(std::move(by)),
      run_bytes_(std::min(memory_bytes / 5, kLongestRunBytes)),
      piece_bytes_(run_bytes_ / kRunsMergedAtOnce) {}

void RowSorter::Add(const BatchPtr& rows) {
  if (rows->num_rows() == 0) return;
  schema_ = rows->schema();
  held_.push_back(rows);
  held_bytes_ += BytesInMemory(*rows) + kSortBytesPerRow * rows->num_rows();
  if (held_bytes_ >= run_bytes_) runs_.push_back(Spill([&](const Sink& take) { SortHeld(take); }));
}

void RowSorter::SortHeld(const Sink& take) {
  if (held_.empty()) return;
  const BatchPtr rows = Unwrap(arrow::ConcatenateRecordBatches(held_));
  held_.clear();
  const auto piece_rows = std::max<int64_t>(rows->num_rows() * piece_bytes_ / std::exchange(held_bytes_, 0), 1);
  const arrow::ArrayVector by = ColumnsOf(*rows, by_);
  std::string keys;
  std::vector<size_t> starts = {0};
  for (int64_t row = 0; row < rows->num_rows(); ++row) {
    EncodeRow(by, row, keys);
    starts.push_back(keys.size());
  }
  std::vector<int32_t> order(rows->num_rows());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(
      order, {}, [&](int32_t row) { return std::string_view(&keys[starts[row]], starts[row + 1] - starts[row]); });
  for (const auto piece : order | std::views::chunk(piece_rows)) take(TakeRows(*rows, piece));
}

RowSorter::Run RowSorter::Spill(const std::function<void(const Sink&)>& produce) {
  Run run;
  produce([&](const BatchPtr& rows) {
    const int64_t piece_rows = rows->num_rows() / (BytesInMemory(*rows) / piece_bytes_ + 1) + 1;
    for (int64_t first = 0; first < rows->num_rows(); first += piece_rows)
      run.push_back(scratch_.Append(SerializeBatch(*rows->Slice(first, piece_rows))));
  });
  return run;
}

// Finds the key of the cursor's next row, in the next piece if need be. False at the end of the run.
bool RowSorter::Advance(Cursor& cursor) const {
  if (!cursor.piece || cursor.next == cursor.piece->num_rows()) {
    if (cursor.unread.empty()) return false;
    const BatchPtr piece = DeserializeBatches(schema_, {scratch_.Read(cursor.unread[0])});
    cursor = {.unread = cursor.unread.subspan(1), .piece = piece};
    cursor.by = ColumnsOf(*cursor.piece, by_);
  }
  cursor.key.clear();
  EncodeRow(cursor.by, cursor.next, cursor.key);
  return true;
}

void RowSorter::Merge(std::span<const Run> runs, const Sink& take) const {
  std::vector<Cursor> cursors;
  for (const Run& run : runs) cursors.push_back({.unread = run});
  std::vector<int32_t> order;  // The run of each merged row.
  const auto pass_on = [&] {
    arrow::RecordBatchVector slices;
    std::vector<int32_t> places;
    int32_t rows = 0;
    for (Cursor& cursor : cursors) {
      places.push_back(rows);
      if (cursor.next > cursor.first) slices.push_back(cursor.piece->Slice(cursor.first, cursor.next - cursor.first));
      rows += cursor.next - std::exchange(cursor.first, cursor.next);
    }
    for (int32_t& row : order) row = places[row]++;
    take(TakeRows(*Unwrap(arrow::ConcatenateRecordBatches(slices)), order));
    order.clear();
  };
  const auto is_later = [&](int32_t a, int32_t b) { return std::tie(cursors[a].key, a) > std::tie(cursors[b].key, b); };
  std::priority_queue<int32_t, std::vector<int32_t>, decltype(is_later)> lowest(is_later);
  for (int32_t run = 0; run < std::ssize(runs); ++run) {
    if (Advance(cursors[run])) lowest.push(run);
  }
  while (!lowest.empty()) {
    const int32_t run = order.emplace_back(lowest.top());
    lowest.pop();
    if (++cursors[run].next == cursors[run].piece->num_rows()) pass_on();
    if (Advance(cursors[run])) lowest.push(run);
  }
}

void RowSorter::Finish(const Sink& take) {
  if (runs_.empty()) return SortHeld(take);
  runs_.push_back(Spill([&](const Sink& spill) { SortHeld(spill); }));
  while (std::ssize(runs_) > kRunsMergedAtOnce) {
    std::vector<Run> longer;
    for (const auto some : runs_ | std::views::chunk(kRunsMergedAtOnce))
      longer.push_back(Spill([&](const Sink& spill) { Merge(some, spill); }));
    runs_ = std::move(longer);
  }
  Merge(std::exchange(runs_, {}), take);
}

}  // namespace lakeload
