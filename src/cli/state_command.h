#pragma once

#include <string>

#include "pipeline/open.h"

namespace lakeload {

struct StateRequest {
  std::string action;  // "show", "reset" or "drop".
  std::string table;
  std::string source;
  bool leaves_source = false;
  bool json = false;
};

void RunState(const StateRequest& request, Options options, const StoreWrapper& wrap_store);

}  // namespace lakeload
