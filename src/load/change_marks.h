#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/table_plan.h"

namespace lakeload {

// What each row of a batch asks for, whether the source says so or the row's own columns do.
struct ChangeMarks {
  std::vector<Op> ops;                                 // Empty when all are upserts.
  std::map<std::string, std::vector<bool>> unchanged;  // For the columns that keep their value in some row.

  Op op(int64_t row) const { return ops.empty() ? Op::kUpsert : ops[row]; }
};

// Throws at the first change that the plan cannot place. Given `faults`, it notes there those that are bad rows, and
// the marks are then of no use.
ChangeMarks MarkChanges(const ChangeBatch& changes, const TablePlan& plan, RowFaults* faults = nullptr);

}  // namespace lakeload
