#pragma once

#include <optional>
#include <string>

#include "load/activity.h"
#include "load/tracked_table.h"

namespace lakeload::ops {

// How a table stands, by its ledger. docs/operations.md describes each part.
struct TableStatus {
  struct Load {
    std::string load_id;
    int64_t at_ms = 0;
    Counts counts;
    std::optional<int64_t> version;
  };

  TableName name;
  std::optional<Error> error;  // It could not be read, and the rest is empty.
  int64_t loads = 0;
  std::optional<Load> last_load;
  std::optional<Load> pending;
  Activity activity;
  std::optional<int64_t> lag_ms;  // Since a load last changed a row.
  bool is_stale = false;
  int64_t files_to_compact = 0;
  int64_t files_to_delete = 0;

  bool last_run_failed() const { return activity.last_run && activity.last_run->status == "failed"; }
  std::vector<Alert> alerts() const { return activity.last_run ? activity.last_run->alerts : std::vector<Alert>(); }
  bool maintenance_is_due() const;
  // The gravest that holds of "unreadable", "failed", "pending", "stale" and "alert", or else "ok".
  std::string_view state() const;
};

// Writes nothing, and sends no statement. The table must exist, and have been looked at.
TableStatus StatusOf(TrackedTable& table, int64_t memory_bytes);

}  // namespace lakeload::ops
