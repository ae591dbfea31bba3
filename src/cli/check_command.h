#pragma once

#include "model/destination.h"
#include "pipeline/pipeline.h"

namespace lakeload {

// Prints what works and what does not, with the statements that would mend it. False if there is a problem.
bool RunCheck(bool json, const Pipeline& pipeline, Destination& destination);

}  // namespace lakeload
