#pragma once

#include "base/progress.h"
#include "load/loader.h"
#include "source/file/discovery.h"

namespace lakeload {

bool IsKafka(const Names& sources);

// The loads that these files, folders, globs or this pipe amount to.
std::vector<FileLoad> FindLoads(const Names& sources, Destination& destination, const Options& options);

// The tables that can be told from the options and the files' names alone. A fault is left for the load to find.
std::vector<TableName> TablesOfPaths(const Names& sources, Destination& destination, const Options& options);

// The tables that the sources would feed. A Singer input is read through to find them.
std::vector<TableName> TablesOfSources(const Names& sources, Destination& destination, const Options& options);

// Runs the loads that these files, folders, globs or this pipe amount to, in order, and stops at the first that fails.
void LoadSources(const Names& sources, Destination& destination, const Options& options, Progress& progress,
                 Accountant& accountant, const Loader::Reporter& report);

}  // namespace lakeload
