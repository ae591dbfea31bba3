#pragma once

#include <memory>
#include <string>

#include "model/destination.h"
#include "store/store.h"

namespace lakeload {

// The Delta table in a folder of the store, which must outlive it. `name` is for messages.
std::unique_ptr<Table> OpenLakeTable(Store& store, std::string folder, std::string name, int64_t memory_bytes);

}  // namespace lakeload
