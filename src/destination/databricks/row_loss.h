#pragma once

#include <string>

#include "destination/databricks/catalog.h"
#include "destination/databricks/rebuild.h"

namespace lakeload::databricks {

// An expression for the number of live rows in `rows`, a quoted table or a query in parentheses with these `columns`.
std::string LiveRowCount(const std::string& rows, const Names& columns, const MetaColumns& liveness);

// Serves Table::ForeseeLoss, with one query. `rebuild` is null unless the load replaces another.
RowLoss CountLoss(Catalog& catalog, const Names& path, const TableInfo& table, const Manifest& draft,
                  const Rebuild* rebuild, const MetaColumns& liveness);

}  // namespace lakeload::databricks
