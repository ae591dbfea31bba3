#pragma once

#include <string>

#include "load/report.h"
#include "load/tracked_table.h"
#include "model/options.h"

namespace lakeload::ops {

struct ReplayRequest {
  std::string from;  // These are load ids.
  Names skipped;
};

// Rebuilds a table that exists from its version before a load, and the kept changes since, as one sealed load. Of the
// table options it takes those that `Corrections` has. A failure is not thrown but is in the report.
LoadReport ReplayLoads(TrackedTable& table, const ReplayRequest& request, const Options& options);

}  // namespace lakeload::ops
