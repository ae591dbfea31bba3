#pragma once

#include <memory>
#include <string>

#include "destination/databricks/workspace.h"
#include "store/file_tree.h"
#include "store/store.h"

namespace lakeload::databricks {

// Both take a path in a volume or the URL of an object in a bucket. `workspace` must outlive them.
std::unique_ptr<FileTree> TreeOfPlaces(Workspace& workspace);
std::shared_ptr<Store> StoreOfPlaces(Workspace& workspace);

}  // namespace lakeload::databricks
