#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "model/manifest.h"
#include "model/types.h"

namespace lakeload::delta {

// A data file's `add` action, with every field that its writer gave it.
class AddFile {
 public:
  explicit AddFile(Json action) : action_(std::move(action)) {}
  // For a file written here, whose path is relative to the table's folder.
  static AddFile For(const StagedFile& file);

  const Json& action() const { return action_; }
  std::string path() const;  // Decoded.
  bool has_deletion_vector() const;
  Json Statistics() const;  // Not an object when there are none to use.

  // The `remove` action that takes this very file out.
  Json Removal() const;

 private:
  Json action_;
};

using Files = std::vector<AddFile>;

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
