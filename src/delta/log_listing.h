#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string>

#include "store/store.h"

namespace lakeload::delta {

inline constexpr int64_t kNewestVersion = std::numeric_limits<int64_t>::max();

// What the names in a log's folder show. A listing that races with writers can miss what they add meanwhile.
struct LogListing {
  int64_t newest_version = -1;
  std::map<int64_t, Names> checkpoints;  // The files of one for each version that has one with every part present.

  // The version of the newest checkpoint at or before this one. Below zero when there is none.
  int64_t CheckpointFor(int64_t version) const;
};

LogListing ListLog(Store& store, const std::string& log_folder, int64_t first_version);

// Enough of the log to read a version: only its end, when _last_checkpoint leads to a checkpoint that will do.
LogListing ListLogToRead(Store& store, const std::string& log_folder, int64_t version);

}  // namespace lakeload::delta
