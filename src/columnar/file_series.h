#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <future>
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
  struct Settings {
    // Files go in `folder`, under the names that `new_name` gives, and are described by those names alone.
    std::string folder;
    std::function<std::string()> new_name;
    Names key;
    Codec codec = Codec::kSnappy;
    // No warehouse is to read the files, so those with the marks of a fold are written for lakeload alone.
    bool folds_here = false;
    int64_t file_bytes = 256 << 20;                        // Of rows as they are in memory.
    std::function<void(const arrow::RecordBatch&)> check;  // If set, it sees each batch first, and may throw.
  };

  FileSeries(Store& store, Settings settings) : store_(store), settings_(std::move(settings)) {}
  ~FileSeries() override;

  void Write(const BatchPtr& rows) override;
  int64_t held_bytes() const override;
  void ReleaseMemory() override;
  std::vector<StagedFile> Finish() override;
  void SetKept(bool kept) override { kept_ = kept; }

 private:
  bool IsFoldedHere() const;
  int64_t WorthEncoding() const;
  bool IsWorthThreads() const;
  void JoinSmallBatches();
  void EncodePending();
  void CloseFile();
  void AwaitPublishing(size_t at_most);

  Store& store_;
  Settings settings_;
  SchemaPtr schema_;
  arrow::RecordBatchVector pending_;
  size_t joined_ = 0;  // The first of those, which have been made of smaller ones.
  int64_t pending_bytes_ = 0;
  std::unique_ptr<ParquetWriter> writer_;
  int64_t row_group_bytes_ = 0;  // These two count rows as they are in memory.
  int64_t file_bytes_ = 0;
  Names names_;
  std::vector<StagedFile> files_;
  std::deque<std::future<void>> publishing_;  // Files that are being synced or uploaded while the next is written.
  bool kept_ = false;
};

}  // namespace lakeload
