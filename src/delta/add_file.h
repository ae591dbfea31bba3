#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "model/manifest.h"

namespace lakeload::delta {

// What tells one logical file from another, in an `add` or a `remove` action: its path and its deletion vector.
std::string LogicalFileKey(const Json& action);

// The text that an `add` action has for a partition column, by its stored name. Empty for NULL.
std::string PartitionTextIn(const Json& action, std::string_view column);

// A data file's `add` action, with every field that its writer gave it.
class AddFile {
 public:
  enum class Form : uint8_t {
    kTable,   // As the table's partitions and column mapping have it.
    kPlain,   // All its columns, under their own names.
    kMapped,  // All its columns, under the names that they are stored by, which outlast a renaming.
  };

  explicit AddFile(Json action, Form form = Form::kTable)
      : action_(std::make_shared<const Json>(std::move(action))), form_(form) {}
  // For a plain file written here, whose path is relative to the table's folder.
  static AddFile For(const StagedFile& file);

  const Json& action() const { return *action_; }
  Form form() const { return form_; }
  bool is_plain() const { return form_ == Form::kPlain; }
  std::string key() const { return LogicalFileKey(*action_); }
  std::string path() const;  // Decoded.
  bool has_absolute_path() const;
  int64_t bytes() const { return action_->at("size").get<int64_t>(); }
  Json deletion_vector() const { return MemberOr(*action_, "deletionVector", Json()); }  // Null when it has none.
  int64_t deleted_rows() const { return MemberOr<int64_t>(deletion_vector(), "cardinality", 0); }
  Json Statistics() const;  // Not an object when there are none to use.
  // Its rows by its statistics, with the deleted ones. Negative unless those give a count that a file could have.
  int64_t RecordedRows() const;

  // The same file with another deletion vector. `rows` counts its deleted rows too.
  AddFile WithDeletionVector(Json descriptor, int64_t rows) const;

  // The `remove` action that takes this very file out.
  Json Removal() const;

 private:
  std::shared_ptr<const Json> action_;  // Lists of files are copied often.
  Form form_;
};

using Files = std::vector<AddFile>;

}  // namespace lakeload::delta
