#pragma once

#include <vector>

#include "columnar/column_builder.h"
#include "source/capture/bad_values.h"
#include "source/capture/feed.h"
#include "source/postgres_log/messages.h"

namespace lakeload::postgres_log {

// Where a change stands in the log.
struct Stamp {
  Lsn commit = 0;
  uint64_t ordinal = 0;  // In its transaction.
  int64_t commit_micros = 0;

  // An update that changes the key takes two positions, and its delete has the first.
  capture::Position position(bool is_delete = false) const { return {commit, 2 * ordinal + (is_delete ? 0 : 1)}; }
};

// Turns the changes to a table of one shape into columns.
class ChangeRows {
 public:
  struct Plan {
    capture::Relation relation;
    std::vector<size_t> cell_of;   // For each of its columns.
    std::vector<size_t> identity;  // The cells that tell one row from another.
    std::vector<size_t> key;       // The columns that the table merges by, if it does.
  };

  explicit ChangeRows(Plan plan);

  void Add(const RowChange& change, const Stamp& stamp);
  bool empty() const { return deletes_.empty(); }
  // The changes that were added since the last call.
  capture::Captured Take();

 private:
  void Start();
  void AddDelete(const RowChange& change, const Stamp& stamp);
  void AddUpsert(const RowChange& change, const Stamp& stamp, bool has_moved);
  void Append(const Cell& cell, size_t column, ColumnBuilder& builder);
  void EndRow(const Stamp& stamp, bool is_delete);

  const Plan plan_;
  const SchemaPtr schema_;
  capture::BadValues bad_values_;
  std::vector<ColumnBuilder> values_;
  std::vector<bool> deletes_;
  std::vector<capture::Position> positions_;
  std::vector<int64_t> commit_times_;
  // These two have an entry for each column, which reaches only as far as the last row that needed it.
  std::vector<std::vector<bool>> unchanged_;
  std::vector<ColumnBuilder> former_;
};

}  // namespace lakeload::postgres_log
