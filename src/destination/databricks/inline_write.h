#pragma once

#include "destination/databricks/catalog.h"
#include "model/manifest.h"

namespace lakeload::databricks {

// Lands a load with its rows written into the statements, for a caller who may use no volume. Its files are in
// `staged`, and are deleted. An append or an upsert takes a statement for each few thousand rows; what replaces the
// table takes one, after a scratch table has gathered the rows if they are many.
Counts WriteInline(Catalog& catalog, const Names& path, const Manifest& load, Store& staged);

}  // namespace lakeload::databricks
