#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/json.h"
#include "model/manifest.h"

namespace lakeload::delta {

// What tells one logical file from another, in an `add` or a `remove` action: its path and its deletion vector.
std::string LogicalFileKey(const Json& action);

// A data file's `add` action, with every field that its writer gave it.
class AddFile {
 public:
  // A plain file holds all its columns under their own names, whatever its table's partitions and column mapping.
  explicit AddFile(Json action, bool is_plain = false)
      : action_(std::make_shared<const Json>(std::move(action))), is_plain_(is_plain) {}
  // For a plain file written here, whose path is relative to the table's folder.
  static AddFile For(const StagedFile& file);

  const Json& action() const { return *action_; }
  bool is_plain() const { return is_plain_; }
  std::string key() const { return LogicalFileKey(*action_); }
  std::string path() const;  // Decoded.
  int64_t bytes() const { return action_->at("size").get<int64_t>(); }
  Json deletion_vector() const { return MemberOr(*action_, "deletionVector", Json()); }  // Null when it has none.
  int64_t deleted_rows() const { return MemberOr<int64_t>(deletion_vector(), "cardinality", 0); }
  Json Statistics() const;  // Not an object when there are none to use.

  // The same file with another deletion vector. `rows` counts its deleted rows too.
  AddFile WithDeletionVector(Json descriptor, int64_t rows) const;

  // The `remove` action that takes this very file out.
  Json Removal() const;

 private:
  std::shared_ptr<const Json> action_;  // Lists of files are copied often.
  bool is_plain_;
};

using Files = std::vector<AddFile>;

}  // namespace lakeload::delta
