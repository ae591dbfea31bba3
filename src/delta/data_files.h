#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "delta/file_layout.h"
#include "delta/log.h"
#include "delta/row_reader.h"

namespace lakeload::delta {

// A table's data files as the rows that they hold, under one version of its metadata. Safe from any thread.
class DataFiles {
 public:
  // `log` must outlive it.
  DataFiles(const Log& log, const Json& metadata) : log_(log), layout_(metadata) {}

  const Log& log() const { return log_; }
  const FileLayout& layout() const { return layout_; }
  const SchemaPtr& schema() const { return layout_.schema(); }

  RowReader Open(const AddFile& file) const { return {log_, layout_, file}; }
  // Passes on each batch of live rows with the number of its first among them, and returns how many the file has.
  int64_t Read(const AddFile& file, SchemaPtr columns, const std::function<void(const BatchPtr&, int64_t)>& take,
               GroupFilter wants = nullptr) const;

  // The live ones.
  int64_t CountRows(const Files& files) const;
  ColumnRange RangeOf(const AddFile& file, const FieldPtr& column) const;
  // Equal for the files of one partition, however they spell its values.
  std::string PartitionOf(const AddFile& file) const;

 private:
  const Log& log_;
  FileLayout layout_;
};

}  // namespace lakeload::delta
