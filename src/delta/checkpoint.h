#pragma once

#include <string>

#include "delta/snapshot.h"
#include "store/store.h"

namespace lakeload::delta {

// Replays a classic checkpoint, or one part of it.
void ReadCheckpoint(Store& store, const std::string& path, Snapshot& snapshot);

// Whether the table's settings ask for a checkpoint at this version, and one of the kind that is written here.
bool IsCheckpointDue(const Snapshot& snapshot, int64_t version);

// Publishes a classic single-file checkpoint, whole or not at all.
void WriteCheckpoint(Store& store, const std::string& log_folder, const Snapshot& snapshot);

}  // namespace lakeload::delta
