#pragma once

#include "delta/log.h"
#include "model/destination.h"

namespace lakeload {

// Destination::Record for a lake: one blind append, whose `txn` actions hold how far each series has got. The table is
// compacted as it grows, since every run opens it.
void AddRecords(delta::Log& log, const Records& records, int64_t memory_bytes);

}  // namespace lakeload
