#pragma once

#include <cstdint>
#include <memory>

#include "model/destination.h"
#include "store/store.h"

namespace lakeload {

// The embedded destination: Delta tables at <schema>/<table> in a store, written by this process.
std::unique_ptr<Destination> OpenLake(std::shared_ptr<Store> store, int64_t memory_bytes);

}  // namespace lakeload
