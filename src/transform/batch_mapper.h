#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "columnar/unchanged_cells.h"
#include "expression/expression.h"
#include "json/record_decoder.h"
#include "model/changes.h"
#include "transform/column_plan.h"
#include "transform/row_tokens.h"

namespace lakeload {

// Turns batches of the source's columns into batches of the table's. Only what expressions read is taken row by row.
class BatchMapper {
 public:
  // `landing` is the layout of the plan's outputs. `table` must outlive the mapper.
  BatchMapper(const MappedTable& table, ColumnPlan plan, Layout landing);

  // The changes that the filter lets through. `changes` must outlive them. Throws at the first bad row, unless it is
  // given `faults` to note them in; if it notes any, the result is of no use.
  ChangeBatch Map(const ChangeBatch& changes, RowFaults* faults);

 private:
  // What a row is good for.
  enum class Use : uint8_t {
    kUpsert,
    kDeletedRow,  // A delete that brings its own values.
    kDelete,      // Apart from its key and order, its values may be missing or made up.
    kBareDelete,  // Its values are of a row that the filter leaves out, and must not land.
    kTruncate,
    kFormerKey,
    kMarks,  // To tell which of the others it is.
    kNothing,
  };

  // The work on one batch.
  struct Pass {
    BatchPtr rows;
    Origin origin;
    std::vector<Use> uses;
    std::vector<std::vector<bool>> unchanged;  // By source; empty for a column with no such cell.
    RowFaults* faults = nullptr;
    std::vector<int32_t> kept;
    UnchangedCells marks;

    bool IsUnchanged(size_t source, int64_t row) const { return !unchanged[source].empty() && unchanged[source][row]; }
  };

  std::vector<Use> UsesOf(const ChangeBatch& changes);
  void ReadMarks(const ChangeBatch& changes, std::vector<Use>& uses);
  std::vector<std::vector<bool>> UnchangedOf(const ChangeBatch& changes) const;
  BatchPtr MapFormerKeys(const ChangeBatch& changes, std::span<const int32_t> kept, RowFaults* faults);

  BatchPtr Convert(Pass& pass);
  BatchPtr DeriveRows(Pass& pass);
  const JsonToken& RecordAt(const arrow::ArrayVector& columns, int64_t row);
  bool Passes(const JsonToken& record, Pass& pass, int32_t row);
  bool StaysUnchanged(const ColumnPlan::Derivation& derivation, const Pass& pass, int32_t row) const;
  void Derive(const ColumnPlan::Derivation& derivation, const JsonToken& record, Pass& pass, int32_t row);
  void Place(const JsonToken& value, const ColumnPlan::Branch& branch, Use use);
  ArrayPtr CopyColumn(const ColumnPlan::Copy& copy, Pass& pass) const;
  bool IsNeeded(size_t output, Use use) const;

  const MappedTable& table_;
  const ColumnPlan plan_;
  const Layout landing_;
  std::vector<bool> is_order_;          // By output.
  std::optional<size_t> operations_;    // The outputs that --op-column
  std::optional<size_t> deleted_when_;  // and --deleted-when name.
  std::vector<size_t> read_;            // The sources that the filter and the derivations read.
  std::vector<bool> holds_json_;        // By source, like the next.
  std::vector<size_t> places_;          // In `record_`.
  bool filters_by_key_ = false;
  std::optional<RecordShape> derived_shape_;

  Evaluator evaluator_;
  RowTokens record_;
  JsonTokens result_;
  JsonTokens derived_;
};

}  // namespace lakeload
