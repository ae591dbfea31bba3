#pragma once

#include "pipeline/open.h"

namespace lakeload {

// Runs the program, and returns its exit code.
int RunCommandLine(int argc, char** argv, const StoreWrapper& wrap_store = nullptr);

}  // namespace lakeload
