#pragma once

#include <string>

#include "model/options.h"
#include "model/upkeep.h"
#include "store/store.h"

namespace lakeload {

struct MaintainRequest {
  Names tables;  // None means all that lakeload has made or loaded, in `schema` if there is one.
  std::string schema;
  Upkeep upkeep;
  bool json = false;
};

// Returns the exit code. A table that fails does not stop the others.
int RunMaintain(MaintainRequest request, Options options, const StoreWrapper& wrap_store);

}  // namespace lakeload
