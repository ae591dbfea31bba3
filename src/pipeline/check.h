#pragma once

#include <vector>

#include "model/destination.h"
#include "pipeline/pipeline.h"

namespace lakeload {

// Tries what loading the pipeline takes, at its sources and then at its destination. Leaves both as it found them.
std::vector<Finding> CheckPipeline(const Pipeline& pipeline, Destination& destination);

}  // namespace lakeload
