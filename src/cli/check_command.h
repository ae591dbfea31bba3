#pragma once

#include "cli/load_command.h"
#include "model/destination.h"

namespace lakeload {

// Prints what works and what does not, with the statements that would mend it. False if there is a problem.
bool RunCheck(const LoadRequest& request, const Pipeline& pipeline, Destination& destination);

}  // namespace lakeload
