#pragma once

#include "destination/databricks/catalog.h"
#include "model/destination.h"

namespace lakeload::databricks {

// Destination::Record for a warehouse: a MERGE that only inserts, with the rows written in, so it needs no volume. It
// takes one statement unless the rows are very many.
void MergeRecords(Catalog& catalog, const Records& records);

}  // namespace lakeload::databricks
