#pragma once

#include <filesystem>
#include <memory>

#include "store/store.h"

namespace lakeload {

// A folder on a file system that has hard links. Nothing is created until something is written.
std::shared_ptr<Store> OpenLocalStore(const std::filesystem::path& root);

}  // namespace lakeload
