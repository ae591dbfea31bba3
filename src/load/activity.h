#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "load/ledger.h"
#include "load/report.h"

namespace lakeload {

// What a table's runs have done lately: the history that expectations are judged by, and that `status` shows. It lies
// beside the ledger, and any run may put an older one over a newer, which is then caught up again.
struct Activity {
  // The runs that started within one hour of the clock.
  struct Hour {
    int64_t first_ms = 0;
    int64_t last_ms = 0;
    int64_t runs = 0;
    int64_t changes = 0;
  };
  struct Run {
    int64_t at_ms = 0;
    std::string load_id;
    std::string status;
    std::string error;
    std::vector<Alert> alerts;
  };

  // The numbers of the last loads that are counted here, that the audit has, and whose rejected rows are delivered.
  int64_t counted_through = 0;
  int64_t audited_through = 0;
  int64_t delivered_through = 0;

  int64_t since_ms = 0;       // When the history starts.
  int64_t changed_at_ms = 0;  // Zero if no load since then has changed a row.
  std::deque<Hour> hours;     // Oldest first, like the next.
  std::deque<int64_t> recent_changes;
  // The loads of the last run that had expectations, if it has not reached its end.
  struct Unjudged {
    Counts counts;
    int64_t at_ms = 0;
    bool has_files = false;
  };
  Unjudged unjudged;
  std::optional<Run> last_run;
  int64_t fresh_seconds = 0;  // What the last run expected.

  // Starts afresh if there is none, or it cannot be understood.
  static Activity Of(const Ledger& ledger);
  void Store(const Ledger& ledger) const;

  // Counts the loads that have ended since.
  void CatchUp(Ledger& ledger);
  void CountRun(int64_t started_at_ms, int64_t changes);
};

// A run that starts later than this after another was stopped is not its rerun.
inline constexpr int64_t kRerunMillis = int64_t{6} * 3'600'000;
// How many weeks back an Activity reaches.
inline constexpr int kWeeksOfActivity = 5;

// The rows that a load has changed.
inline int64_t ChangesIn(const Counts& counts) {
  return counts.inserted + counts.updated + counts.deleted + counts.purged;
}
// A landed load's counts, with the rows that it read but did not stage.
Counts CountsOfLoad(const Manifest& load, const Outcome& outcome);

}  // namespace lakeload
