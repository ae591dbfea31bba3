#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "delta/log.h"
#include "model/upkeep.h"

namespace lakeload {

// What happened at or before these times has expired.
struct VacuumCutoffs {
  int64_t removed_ms = 0;    // A file left the table.
  int64_t abandoned_ms = 0;  // A file that nothing names was written.
  // Whether checkpoints may have dropped the tombstones of files that left after `removed_ms`.
  bool outlasts_tombstones = false;
};

// Deletes the files that no retained version, no retained load and no running writer can need. `files` are all those in
// the table's folder, as they were before this call. `read_ledger` looks afresh each time.
void Vacuum(delta::Log& log, const std::vector<Store::Object>& files, const VacuumCutoffs& cutoffs,
            const std::function<StagedPaths()>& read_ledger, bool dry_run, UpkeepReport& report);

// The files that a vacuum may delete at any moment. A sealed load that is to bring old files back must ask this before
// it checks that they are there: then either it sees the vacuum, or the vacuum sees it.
std::set<std::string> FilesBeingVacuumed(const delta::Log& log);

}  // namespace lakeload
