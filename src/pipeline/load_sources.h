#pragma once

#include "base/progress.h"
#include "load/loader.h"

namespace lakeload {

// Runs the loads that these files, folders, globs or this pipe amount to, in order, and stops at the first that fails.
void LoadSources(const Names& sources, Destination& destination, const Options& options, Progress& progress,
                 const Loader::Reporter& report);

}  // namespace lakeload
