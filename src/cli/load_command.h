#pragma once

#include <functional>

#include "pipeline/open.h"

namespace lakeload {

struct LoadRequest {
  Names sources;
  bool json = false;
  bool show = false;
};

// The settings are read inside, so that --json can report a fault in them too.
void RunLoad(const LoadRequest& request, const std::function<Options()>& read_settings, const StoreWrapper& wrap_store);

}  // namespace lakeload
