#pragma once

#include "load/loader.h"
#include "pipeline/open.h"
#include "pipeline/pipeline.h"

namespace lakeload {

// Loads a pipeline's tables side by side, and under --follow goes on until a signal comes or all have failed for good.
// A failure is logged and reported when it happens, and the result is the exit code. `destination` is the pipeline's;
// it is opened again, through `wrap`, for loads that share the memory. `report` is called by one thread at a time.
int RunTasks(const Pipeline& pipeline, Destination& destination, const StoreWrapper& wrap, Progress& progress,
             const Loader::Reporter& report);

}  // namespace lakeload
