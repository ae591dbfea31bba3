#pragma once

#include <memory>

#include "model/destination.h"
#include "model/options.h"
#include "store/store.h"

namespace lakeload::databricks {

// Unity Catalog's tables, written through a SQL warehouse. `options` must outlive it. `wrap_store` may be empty.
std::unique_ptr<Destination> Open(const Options& options, const StoreWrapper& wrap_store);

}  // namespace lakeload::databricks
