#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/source.h"

// Parts a batch's bad rows from its others.
namespace lakeload {

// A JSON object of one row, whose columns may have any of Arrow's types.
std::string RowAsJson(const arrow::RecordBatch& rows, int64_t row);

// The input's own text if the batch has it, and otherwise its values, with "_op": "D" for a delete.
std::string RawOf(const ChangeBatch& changes, int64_t row);

std::vector<int32_t> RowsWithout(const RowFaults& faults, int64_t row_count);

// Those rows, with all that goes with them. `changes` must outlive the result.
ChangeBatch TakeChanges(const ChangeBatch& changes, std::vector<int32_t> rows);

// Rejects the rows that have faults, and gives the others. `changes` must outlive the result.
ChangeBatch RejectFaulty(const ChangeBatch& changes, const RowFaults& faults, TableSink& table);

}  // namespace lakeload
