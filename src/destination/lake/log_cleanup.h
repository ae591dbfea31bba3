#pragma once

#include <cstdint>
#include <vector>

#include "delta/log.h"

namespace lakeload {

// Deletes the log's entries before its newest checkpoint of a version that was committed by `cutoff_ms`, and the
// sidecars that only those need. `files` has those of the log's folder. Returns how many go.
int64_t CleanLog(const delta::Log& log, const std::vector<Store::Object>& files, int64_t cutoff_ms, bool dry_run);

}  // namespace lakeload
