#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "delta/add_file.h"
#include "model/types.h"

namespace lakeload::delta {

// A table at one version: what replaying its log leaves.
struct Snapshot {
  int64_t version = -1;
  Json protocol;
  Json metadata;
  std::map<std::string, AddFile> files;  // These two by path and deletion vector.
  std::map<std::string, Json> tombstones;
  std::map<std::string, Json> transactions;  // By appId.

  // Takes one line of a commit, or one row of a checkpoint.
  void Replay(Json action);

  // Oldest first.
  Files LiveFiles() const;

  std::string id() const { return metadata.at("id").get<std::string>(); }
  Json SchemaJson() const;
  std::optional<std::string> Property(const char* name) const;
  bool IsEnabled(const char* property) const;

  // Zero when the application has never committed.
  int64_t TransactionVersion(const std::string& app_id) const;
};

}  // namespace lakeload::delta
