#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "columnar/file_series.h"
#include "delta/data_writer.h"
#include "delta/deletion_vector.h"
#include "destination/lake/hidden_table.h"
#include "destination/lake/merge_job.h"
#include "model/destination.h"

namespace lakeload {

// Writes plain files into a table's folder, where a commit can adopt them as they are.
std::unique_ptr<Stager> NewDataFiles(const delta::Log& log, FileSeries::Settings settings);

// Turns a set of live files into the set that applying loads to it gives. It commits nothing.
class TableEdit {
 public:
  struct Settings {
    HiddenTable* hidden = nullptr;  // Null if the loads hide no changes.
    int64_t memory_bytes = 0;
    bool marks_rows = false;  // Rows leave by deletion vectors, and their files stay.
    Names indexed;            // Columns that need statistics.
  };

  // `data` has every column of the table and of the loads. The references must outlive it.
  TableEdit(const delta::DataFiles& data, delta::Drafts& drafts, delta::Files files, Settings settings)
      : data_(data), drafts_(drafts), files_(std::move(files)), settings_(std::move(settings)) {}

  Counts Apply(const Manifest& load);
  // For a load that has a purge, after Apply. Returns the rows that it took.
  int64_t Purge(const Manifest& load);
  // The last step. New rows are in plain files until then.
  const delta::Files& Finish();

  const delta::Files& files() const { return files_; }
  // Live rows that were taken away, other than by an overwrite.
  int64_t lost_rows() const { return lost_rows_; }
  // Unchanged rows that were written again because others left their files.
  int64_t copied_rows() const { return copied_rows_; }

 private:
  MergeJob JobFor(const WriteRule& rule, const Names& columns, const delta::Files& staged) const;
  Counts Fold(const Manifest& load, const delta::Files& staged);
  void FillFlag(const MergeJob& job);
  // Puts in the place of each of `count` files what `rewrite` gives for its number.
  void Rewrite(const MergeJob& job, size_t count, const std::function<delta::Files(size_t)>& rewrite);
  void Write(const MergeJob& job, MergeVerdicts& verdicts);
  // Only within Rewrite.
  delta::Files Without(const MergeJob& job, const delta::AddFile& file, const RowMask& leaving);
  delta::Files CopyRows(const MergeJob& job, const delta::AddFile& file, const SchemaPtr& columns, const auto& select);
  delta::DataWriter NewWriter(bool is_plain) const;

  const delta::DataFiles& data_;
  delta::Drafts& drafts_;
  delta::Files files_;
  Settings settings_;
  std::optional<delta::DeletionVectorFile> vectors_;
  std::atomic<int64_t> copied_rows_ = 0;
  int64_t lost_rows_ = 0;
};

}  // namespace lakeload
