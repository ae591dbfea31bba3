#pragma once

#include <functional>

#include "base/error.h"
#include "pipeline/open.h"

namespace lakeload {

struct LoadRequest {
  Names sources;
  bool json = false;
  bool show = false;
};

// What --json prints for a failure that comes before any load.
void PrintFailureAsJson(const Error& error);

// The settings are read inside, so that --json can report a fault in them too.
void RunLoad(const LoadRequest& request, const std::function<Options()>& read_settings, const StoreWrapper& wrap_store);

}  // namespace lakeload
