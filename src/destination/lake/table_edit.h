#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "delta/log.h"
#include "destination/lake/hidden_table.h"
#include "destination/lake/merge_job.h"
#include "model/destination.h"

namespace lakeload {

// Writes files into a table's folder, where a commit can adopt them as they are.
std::unique_ptr<Stager> NewDataFiles(const delta::Log& log, const Names& key, bool is_staging = false);

// Turns a set of live files into the set that applying loads to it gives. It commits nothing, and the files that it
// writes go when it does, unless they are kept.
class TableEdit {
 public:
  // `schema` has every column of the table and of the loads. `hidden` is null if they hide no changes.
  TableEdit(const delta::Log& log, SchemaPtr schema, delta::Files files, HiddenTable* hidden, int64_t memory_bytes)
      : log_(log), schema_(std::move(schema)), files_(std::move(files)), hidden_(hidden), memory_bytes_(memory_bytes) {}

  Counts Apply(const Manifest& load);
  // For a load that has a purge, after Apply. Returns the rows that it took.
  int64_t Purge(const Manifest& load);

  const delta::Files& files() const { return files_; }
  void SetKept(bool kept);

 private:
  MergeJob JobFor(const WriteRule& rule, const Names& columns, const delta::Files& staged) const;
  Counts Fold(const Manifest& load, const delta::Files& staged);
  void FillFlag(const MergeJob& job);
  // Puts in the place of each of `count` files what `rewrite` gives for its number.
  void Rewrite(const MergeJob& job, size_t count, const std::function<delta::Files(size_t)>& rewrite);
  delta::Files Keep(std::unique_ptr<Stager> series);
  void Write(const MergeJob& job, MergeVerdicts& verdicts);
  delta::Files CopyRows(const MergeJob& job, const delta::AddFile& file, const SchemaPtr& columns, const auto& select);

  const delta::Log& log_;
  SchemaPtr schema_;
  delta::Files files_;
  HiddenTable* hidden_;
  int64_t memory_bytes_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Stager>> written_;
};

}  // namespace lakeload
