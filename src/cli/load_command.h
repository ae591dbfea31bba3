#pragma once

#include <functional>

#include "base/error.h"
#include "pipeline/open.h"
#include "pipeline/pipeline.h"

namespace lakeload {

struct LoadOutput {
  bool json = false;
  bool show = false;
};

// What --json prints for a failure that comes before any load.
void PrintFailureAsJson(const Error& error);

// The pipeline is read inside, so that --json can report a fault in it too. Gives the exit code, or throws.
int RunLoad(const LoadOutput& output, const std::function<Pipeline()>& read_pipeline, const StoreWrapper& wrap_store);

}  // namespace lakeload
