#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "columnar/parquet_writer.h"
#include "model/destination.h"
#include "store/store.h"

namespace lakeload {

// Writes batches, in order, to as many Parquet files as their size and their changes of schema call for.
class FileSeries : public Stager {
 public:
  // Files go in `folder`, under the names that `new_name` gives, and are described by those names alone.
  FileSeries(Store& store, std::string folder, std::function<std::string()> new_name, Names key);
  ~FileSeries() override;

  void Write(const BatchPtr& rows) override;
  int64_t held_bytes() const override;
  void ReleaseMemory() override;
  std::vector<StagedFile> Finish() override;
  void SetKept(bool kept) override { kept_ = kept; }

 private:
  void EncodePending();
  void CloseFile();

  Store& store_;
  std::string folder_;
  std::function<std::string()> new_name_;
  Names key_;
  SchemaPtr schema_;
  arrow::RecordBatchVector pending_;
  int64_t pending_bytes_ = 0;
  std::unique_ptr<ParquetWriter> writer_;
  int64_t row_group_bytes_ = 0;  // These two count rows as they are in memory.
  int64_t file_bytes_ = 0;
  Names names_;
  std::vector<StagedFile> files_;
  bool kept_ = false;
};

}  // namespace lakeload
