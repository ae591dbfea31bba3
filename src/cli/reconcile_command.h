#pragma once

#include <functional>

#include "ops/comparison.h"
#include "pipeline/open.h"
#include "pipeline/pipeline.h"

namespace lakeload {

// The pipeline is read inside, so that --json can report a fault in it too. Gives the exit code, or throws.
int RunReconcile(ops::ReconcileOptions asked, bool json, const std::function<Pipeline()>& read_pipeline,
                 const StoreWrapper& wrap_store);

}  // namespace lakeload
