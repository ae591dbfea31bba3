#pragma once

#include <string>
#include <vector>

#include "destination/databricks/catalog.h"
#include "model/source.h"
#include "store/file_tree.h"

namespace lakeload::databricks {

// Parquet that another tool has put in a volume or an external location, and that the warehouse reads there.

// Why a warehouse might not read these files just as lakeload would. Empty if it will.
std::string ObstacleToReadingInPlace(const std::vector<PlacedFile>& files, const WriteRule& rule, bool paths_are_new);

// Why the warehouse cannot read those of the files that are in buckets, which costs a statement. Empty if it can.
std::string ObstacleToReaching(Catalog& catalog, const std::vector<PlacedFile>& files);

// The path of a file of the load that is gone, or lacks the size and time that were noted. Empty if there is none.
std::string FirstChangedFile(FileTree& tree, const Manifest& load);

}  // namespace lakeload::databricks
