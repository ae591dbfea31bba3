#pragma once

#include <string>

#include "delta/log.h"
#include "model/upkeep.h"

namespace lakeload {

// Compacts, vacuums and cleans the log of an existing table, and of the hidden changes beside its ledger. What is
// refused is refused before any write.
void MaintainLakeTable(delta::Log& log, const std::string& name, const LedgerPlace& ledger, const Upkeep& upkeep,
                       UpkeepReport& report);

}  // namespace lakeload
