#pragma once

#include <vector>

#include "destination/databricks/catalog.h"
#include "model/destination.h"

namespace lakeload::databricks {

// Tries the credentials, the warehouse and each privilege that loading `sources` into `tables` takes. A privilege to
// create is tried by creating an object named lakeload_check_..., which is dropped again.
std::vector<Finding> CheckAccess(Catalog& catalog, const std::vector<TableName>& tables, const Names& sources);

}  // namespace lakeload::databricks
