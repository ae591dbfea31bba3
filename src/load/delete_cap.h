#pragma once

#include <optional>

#include "load/tracked_table.h"

namespace lakeload {

// Refuses a load that would take away more of a table's live rows than --max-delete allows.
class DeleteCap {
 public:
  explicit DeleteCap(std::optional<double> percent) : percent_(percent) {}

  bool is_set() const { return percent_.has_value(); }
  // `draft` is staged but not sealed, and the table exists.
  void Check(const TrackedTable& table, const Manifest& draft);

 private:
  std::optional<double> percent_;
};

}  // namespace lakeload
