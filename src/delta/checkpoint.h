#pragma once

#include <cstdint>

#include "delta/log.h"

namespace lakeload::delta {

// Refreshes the log and publishes a classic single-file checkpoint of its latest version, whole or not at all, unless
// that version has a checkpoint.
void WriteCheckpoint(Log& log);

// Writes one if the table's settings ask for it at `version`, which has just been committed on top of the log's latest.
// It only saves later runs time, so a failure is just warned of.
void CheckpointIfDue(Log& log, int64_t version);

}  // namespace lakeload::delta
