#pragma once

#include <memory>

#include "destination/databricks/catalog.h"
#include "model/destination.h"

namespace lakeload::databricks {

// A table of Unity Catalog. `catalog` must outlive it.
std::unique_ptr<Table> OpenUnityTable(Catalog& catalog, const TableName& name);

}  // namespace lakeload::databricks
