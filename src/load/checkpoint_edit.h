#pragma once

#include <string>

#include "load/tracked_table.h"

namespace lakeload {

struct CheckpointEdit {
  Checkpoint before;
  std::string after;          // Empty forgets the checkpoint.
  bool starts_epoch = false;  // The source's positions may start again, and are to outrank all that the table has.
};

// Changes a checkpoint by a load that has no rows. Throws an error worth retrying if another run has moved it.
void EditCheckpoint(TrackedTable& table, const CheckpointEdit& edit);

}  // namespace lakeload
