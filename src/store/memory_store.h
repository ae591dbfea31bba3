#pragma once

#include <memory>

#include "store/store.h"

namespace lakeload {

// Objects that last only as long as this process.
std::unique_ptr<Store> NewMemoryStore();

}  // namespace lakeload
