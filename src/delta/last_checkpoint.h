#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "store/store.h"

// The file _last_checkpoint, which only saves a reader from listing the whole log.
namespace lakeload::delta {

// The version that it points to. Nothing when it is absent or cannot be understood.
std::optional<int64_t> ReadLastCheckpoint(Store& store, const std::string& log_folder);

void WriteLastCheckpoint(Store& store, const std::string& log_folder, int64_t version, int64_t actions);
void DeleteLastCheckpoint(Store& store, const std::string& log_folder);

}  // namespace lakeload::delta
