#pragma once

#include <string>

#include "destination/databricks/catalog.h"
#include "model/upkeep.h"

namespace lakeload::databricks {

// Has the warehouse compact and vacuum a table and its hidden changes, and deletes the staged files in its `home` that
// have expired or were abandoned.
void MaintainTable(Catalog& catalog, const Names& path, const TableInfo& table, const std::string& home,
                   const Upkeep& upkeep, UpkeepReport& report);

}  // namespace lakeload::databricks
