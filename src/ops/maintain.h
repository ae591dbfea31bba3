#pragma once

#include "load/tracked_table.h"
#include "model/upkeep.h"

namespace lakeload::ops {

// Maintains a table that exists and has been looked at, with what its ledger adds to `upkeep`. A pending load stays so.
void Maintain(TrackedTable& table, Upkeep upkeep, UpkeepReport& report);

}  // namespace lakeload::ops
