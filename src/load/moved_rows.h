#pragma once

#include <vector>

#include "model/destination.h"

namespace lakeload {

// Changes that give a row a new key and leave some of its values unchanged. Those values are the old key's, which a
// fold of the new key would never see, so the changes are held back and filled in here before they are staged.
class MovedRows {
 public:
  // Keeps such changes, and returns the others. `rows` are in the form in which they are staged.
  BatchPtr HoldBack(const BatchPtr& rows, const arrow::RecordBatch& former_keys);
  bool empty() const { return held_.empty(); }

  // Looks in the draft's files and in the table, if there is a `state`. A value that is in neither stays unchanged.
  std::vector<BatchPtr> Release(const Manifest& draft, Table& table, const std::optional<TableState>& state);

 private:
  std::vector<BatchPtr> held_;
  std::vector<BatchPtr> former_keys_;
};

}  // namespace lakeload
