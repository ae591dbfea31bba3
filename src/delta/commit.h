#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "delta/log.h"

namespace lakeload::delta {

struct Transaction {
  std::string operation;  // With its parameters, as DESCRIBE HISTORY shows them.
  Json parameters = Json::object();
  Json note;  // Kept in commitInfo under "lakeload".
  // Whether the plan depended on the table's rows. One that did not is a blind append.
  bool read_table = false;
  // False when the rows only move between files. Then nothing conflicts but a new protocol, metadata or clustering, and
  // the removal of a file that this removes too.
  bool changes_data = true;
  Json protocol;  // These two are null when they do not change.
  Json metadata;
  std::map<std::string, int64_t> app_versions;
  Files removed;
  Files added;
  std::vector<Json> change_files;  // The bodies of `cdc` actions.
};

// Commits a transaction planned at `base_version`, after any newer commits that do not conflict with it, and returns
// its version. Nothing means a conflict: it did not commit, and must be planned again.
// After an exception it may have committed all the same, so its files must be kept.
std::optional<int64_t> Commit(const Log& log, int64_t base_version, const Transaction& transaction);

}  // namespace lakeload::delta
