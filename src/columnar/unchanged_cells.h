#pragma once

#include <map>
#include <vector>

#include "model/types.h"

namespace lakeload {

// Gathers the cells of a batch that hold "keep the previous value", for ChangeBatch::unchanged.
class UnchangedCells {
 public:
  void Mark(size_t column, int64_t row) { rows_by_column_[column].push_back(row); }
  // Forgets the marks of all but the first `rows`.
  void Truncate(int64_t rows);
  // Null when none of the batch's cells is marked.
  BatchPtr Finish(const arrow::RecordBatch& rows) const;

 private:
  std::map<size_t, std::vector<int64_t>> rows_by_column_;
};

}  // namespace lakeload
