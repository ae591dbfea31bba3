#pragma once

#include <string>

#include "model/options.h"
#include "store/store.h"

namespace lakeload {

struct StatusRequest {
  Names tables;  // None means all that lakeload has loaded.
  std::string schema;
  bool json = false;
  bool prometheus = false;
};

// Gives the exit code, which is zero if every table could be read, however it stands.
int RunStatus(const StatusRequest& request, Options options, const StoreWrapper& wrap_store);

}  // namespace lakeload
