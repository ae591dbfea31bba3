#pragma once

#include <cstdint>
#include <optional>
#include <tuple>

#include "load/tracked_table.h"

namespace lakeload {

// Refuses a load that would take away more of a table's live rows than --max-delete allows.
class DeleteCap {
 public:
  explicit DeleteCap(std::optional<double> percent) : percent_(percent) {}

  bool is_set() const { return percent_.has_value(); }
  // `draft` is staged but not sealed, and the table exists. It costs nothing to ask again while neither has changed.
  void Check(const TrackedTable& table, const Manifest& draft);

 private:
  std::optional<double> percent_;
  // The ledger number, the table's version and the rows of the last draft that passed.
  std::optional<std::tuple<int64_t, std::optional<int64_t>, int64_t>> passed_;
};

}  // namespace lakeload
