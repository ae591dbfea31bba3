#pragma once

#include <cstdint>
#include <string>

#include "delta/actions.h"
#include "store/store.h"

namespace lakeload::delta {

enum class CheckpointRows : uint8_t {
  kState,  // All but the tombstones.
  kTombstones,
};

// Replays a checkpoint of any form, given the names of its parts. Actions come as a commit would hold them.
void ReadCheckpoint(Store& store, const std::string& log_folder, const Names& parts, CheckpointRows rows,
                    const TakeAction& take);

// The names of the files in _sidecars that one file of a checkpoint needs. None if that is gone.
Names SidecarsOf(Store& store, const std::string& path);

}  // namespace lakeload::delta
