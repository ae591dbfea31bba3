#pragma once

#include <string>

#include "load/report.h"
#include "ops/comparison.h"

namespace lakeload::ops {

// Why a finished comparison's table cannot be repaired row by row, and what to do instead. Empty if it can.
std::string ObstacleToRepair(const Comparison& comparison, const RowMatcher::Tally& tally);

// Writes the source's missing and different rows, and deletes the extra ones in the table's own way, as one load that
// keeps the checkpoint.
TableReport Repair(Comparison& comparison, const RowMatcher::Tally& tally, Destination& destination,
                   Progress& progress);

}  // namespace lakeload::ops
