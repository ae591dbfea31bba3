#pragma once

#include "model/manifest.h"

namespace lakeload {

// Throws if a change that may land has an empty string in a partition column, which Delta would store as NULL.
void CheckPartitionValues(const arrow::RecordBatch& changes, const Names& partitions, const WriteRule& rule);

}  // namespace lakeload
