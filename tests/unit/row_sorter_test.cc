#include "destination/lake/row_sorter.h"

#include <random>

#include <gtest/gtest.h>

#include "base/error.h"

namespace lakeload {
namespace {

using SortedRow = std::pair<std::optional<std::string>, int64_t>;  // A key, and the row's place in the input.

BatchPtr BatchOfSortedRows(std::span<const SortedRow> rows) {
  arrow::StringBuilder keys;
  arrow::Int64Builder places;
  for (const auto& [key, place] : rows) {
    Check(key ? keys.Append(*key) : keys.AppendNull());
    Check(places.Append(place));
  }
  return arrow::RecordBatch::Make(arrow::schema({{"key", arrow::utf8()}, {"place", arrow::int64()}}), std::ssize(rows),
                                  {Unwrap(keys.Finish()), Unwrap(places.Finish())});
}

// The allowances give one run, a few, and more than are merged at once.
TEST(RowSorter, SortsStablyInAnyMemory) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): a failure must come again.
  std::vector<SortedRow> rows;
  for (int64_t place = 0; place < 20'000; ++place) {
    const auto key = random() % 500;
    rows.emplace_back(key == 0 ? std::nullopt : std::optional(std::to_string(key)), place);
  }
  std::vector<SortedRow> expected = rows;
  std::ranges::sort(expected);
  for (const int64_t memory_bytes : {64 << 20, 1 << 20, 64 << 10}) {
    RowSorter sorter({"key"}, memory_bytes);
    for (const auto some : rows | std::views::chunk(97)) sorter.Add(BatchOfSortedRows(some));
    std::vector<SortedRow> sorted;
    sorter.Finish([&](const BatchPtr& batch) {
      const arrow::StringArray keys(batch->column_data(0));
      const arrow::Int64Array places(batch->column_data(1));
      for (int64_t row = 0; row < batch->num_rows(); ++row)
        sorted.emplace_back(keys.IsNull(row) ? std::nullopt : std::optional(keys.GetString(row)), places.Value(row));
    });
    EXPECT_EQ(sorted, expected) << memory_bytes;
  }
}

}  // namespace
}  // namespace lakeload
