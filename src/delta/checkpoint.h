#pragma once

#include <string>

#include "delta/log.h"
#include "delta/snapshot.h"
#include "store/store.h"

namespace lakeload::delta {

// Replays a classic checkpoint, or one part of it.
void ReadCheckpoint(Store& store, const std::string& path, Snapshot& snapshot);

// Refreshes the log and publishes a classic single-file checkpoint of its latest version, whole or not at all.
void WriteCheckpoint(Log& log);

// Writes one if the table's settings ask for it at `version`, which has just been committed on top of the log's latest.
// It only saves later runs time, so a failure is just warned of.
void CheckpointIfDue(Log& log, int64_t version);

}  // namespace lakeload::delta
