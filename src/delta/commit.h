#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "delta/log.h"

namespace lakeload::delta {

struct Transaction {
  std::string operation;  // With its parameters, as DESCRIBE HISTORY shows them.
  Json parameters = Json::object();
  Json note;  // Kept in commitInfo under "lakeload".
  // Whether the plan depended on the table's rows. One that did not is a blind append.
  bool read_table = false;
  Json protocol;  // These two are null when they do not change.
  Json metadata;
  std::map<std::string, int64_t> app_versions;
  Files removed;
  Files added;
};

// Commits a transaction planned at `base_version`, after any newer commits that do not conflict with it, and returns
// its version. Nothing means a conflict: it did not commit, and must be planned again.
// After an exception it may have committed all the same, so its files must be kept.
std::optional<int64_t> Commit(const Log& log, int64_t base_version, const Transaction& transaction);

// The metadata of a new table, and a table's metadata with columns added.
Json NewMetadata(const arrow::Schema& schema, Json properties);
Json WithColumns(const Snapshot& snapshot, const arrow::FieldVector& added);

}  // namespace lakeload::delta
