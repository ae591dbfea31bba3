#pragma once

#include "base/progress.h"
#include "load/loader.h"

namespace lakeload {

// The tables that the sources would feed. A Singer input is read through to find them.
std::vector<TableName> TablesOfSources(const Names& sources, Destination& destination, const Options& options);

// Runs the loads that these files, folders, globs or this pipe amount to, in order, and stops at the first that fails.
void LoadSources(const Names& sources, Destination& destination, const Options& options, Progress& progress,
                 const Loader::Reporter& report);

}  // namespace lakeload
