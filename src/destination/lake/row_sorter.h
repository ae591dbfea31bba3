#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/scratch_file.h"
#include "base/text.h"
#include "model/types.h"

namespace lakeload {

// Sorts rows by some of their columns, NULL first, and keeps equal rows in the order that they came. What exceeds the
// memory allowance waits in a scratch file, as sorted runs.
class RowSorter {
 public:
  using Sink = std::function<void(const BatchPtr&)>;

  RowSorter(Names by, int64_t memory_bytes);

  // Every batch has the same schema.
  void Add(const BatchPtr& rows);
  void Finish(const Sink& take);

 private:
  using Run = std::vector<ScratchFile::Extent>;
  struct Cursor;

  void SortHeld(const Sink& take);
  Run Spill(const std::function<void(const Sink&)>& produce);
  bool Advance(Cursor& cursor) const;
  void Merge(std::span<const Run> runs, const Sink& take) const;

  Names by_;
  int64_t run_bytes_;
  int64_t piece_bytes_;
  SchemaPtr schema_;
  arrow::RecordBatchVector held_;
  int64_t held_bytes_ = 0;
  std::vector<Run> runs_;
  ScratchFile scratch_;
};

}  // namespace lakeload
