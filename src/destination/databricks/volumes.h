#pragma once

#include <memory>

#include "base/error.h"
#include "destination/databricks/workspace.h"
#include "store/file_tree.h"
#include "store/store.h"

namespace lakeload::databricks {

// Both take whole paths, "/Volumes/CATALOG/SCHEMA/VOLUME/...", and go through the Files API with no warehouse.
// `workspace` must outlive them.
std::unique_ptr<FileTree> VolumeTree(Workspace& workspace);
// Writing into a volume that does not exist throws NoSuchVolume.
std::shared_ptr<Store> VolumeStore(Workspace& workspace);

void DeleteFolderIfEmpty(Workspace& workspace, const std::string& folder);

class NoSuchVolume : public Error {
 public:
  explicit NoSuchVolume(const std::string& message) : Error(ErrorKind::kStorage, message) {}
};

inline bool IsVolumePath(std::string_view path) { return path.starts_with("/Volumes/"); }
// The catalog, schema and name of the volume that holds a path. Throws a usage error if it is too short to say.
Names VolumeOf(const std::string& path);

}  // namespace lakeload::databricks
