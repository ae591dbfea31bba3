#pragma once

#include <optional>
#include <string>
#include <vector>

#include "delta/log.h"
#include "model/manifest.h"

// Swapping a load's rows. When the old load was an append whose files are still live, it is enough to take those out.
// Otherwise, and for a replay, the table is rebuilt from its version before that load.
namespace lakeload {

bool CanSwapFiles(const delta::Snapshot& snapshot, const Replacement& replacement);

// Throws if a rebuild would lose what another writer has done, or needs a version or a file that is gone.
void CheckRebuildable(const delta::Log& log, const std::string& hidden_folder, const std::string& app_id,
                      const Replacement& replacement);

// The files to start from, and the loads to apply to them.
struct Rebuild {
  delta::Files start;
  std::vector<const Manifest*> loads;
  std::optional<delta::Files> hidden_start;  // Where tombstones may have expired since.
  bool revives_tombstones = false;           // Whether they have expired by a lifetime that no longer holds.
};
Rebuild PlanRebuild(const delta::Log& log, const std::string& hidden_folder, const Replacement& replacement);

}  // namespace lakeload
