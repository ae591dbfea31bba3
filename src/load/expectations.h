#pragma once

#include <vector>

#include "load/activity.h"

namespace lakeload {

// The rules of docs/operations.md. These do no I/O, and their messages do not name the table.

// --expect-rows and --expect-change, of what one run has done.
std::vector<Alert> JudgeCounts(const Expectations& expected, const Counts& counts);

struct Moment {
  int64_t now_ms = 0;
  int64_t started_at_ms = 0;  // Of the run, whose loads the activity has counted.
  int64_t utc_offset_ms = 0;  // Says where days begin.
  bool run_changed_rows = false;
};
// --expect-fresh and --expect-volume.
std::vector<Alert> JudgeActivity(const Expectations& expected, const Activity& activity, const Moment& moment);

// Such as "45s", "26h" or "3d", rounded down.
std::string AgeText(int64_t millis);

}  // namespace lakeload
