#pragma once

#include <map>
#include <string>

#include "base/json.h"
#include "delta/add_file.h"
#include "model/types.h"

namespace lakeload::delta {

// How a table's columns lie in its files: partition columns are in the log, and mapped columns have other names.
class FileLayout {
 public:
  // Refuses, by column, a type that has no Arrow form here.
  explicit FileLayout(const Json& metadata);

  const SchemaPtr& schema() const { return schema_; }
  const arrow::FieldVector& partition_columns() const { return partition_columns_; }
  bool IsPartition(const std::string& column) const { return FindField(partition_columns_, column) != nullptr; }
  bool IsInLog(const AddFile& file, const std::string& column) const {
    return file.form() == AddFile::Form::kTable && IsPartition(column);
  }
  bool maps_columns() const { return !stored_.empty(); }
  // Whether a plain file can be one of the table's.
  bool is_plain() const { return partition_columns_.empty() && !maps_columns(); }

  // A column as files, statistics and partition values have it. One that the table lacks stays as it is.
  FieldPtr Stored(const FieldPtr& column) const;
  Names StoredNames(Names columns) const;
  // Likewise for reading one file, which may have names of its own where columns are mapped by id.
  FieldPtr StoredIn(const arrow::Schema& file, const FieldPtr& column) const;
  bool needs_field_ids() const { return maps_by_id_; }

  // A column that `earlier` has, and that has been renamed, dropped or replaced since. Empty if there is none.
  std::string LostColumn(const FileLayout& earlier, const Names& among) const;

  // The one value that a partition column has in a file.
  ArrayPtr PartitionValue(const AddFile& file, const FieldPtr& column) const;

 private:
  SchemaPtr schema_;
  arrow::FieldVector partition_columns_;
  std::map<std::string, FieldPtr> stored_;  // By the lower-case name. Empty when columns are not mapped.
  bool maps_by_id_ = false;
};

// The same values under a type that differs only in the names of its members.
ArrayPtr Renamed(const arrow::Array& array, const TypePtr& type);

bool HasFieldIds(const arrow::Schema& file);

// A partition column's value as the log spells it.
Json PartitionText(const arrow::Array& column, int64_t row);

}  // namespace lakeload::delta
