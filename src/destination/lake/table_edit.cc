#include "destination/lake/table_edit.h"

#include <ranges>

#include <arrow/compute/api_vector.h>
#include <arrow/util/bitmap_generate.h>

#include "base/error.h"
#include "base/ids.h"
#include "columnar/arrays.h"
#include "columnar/file_series.h"
#include "columnar/statistics.h"
#include "destination/lake/fold.h"
#include "destination/lake/inheritance.h"
#include "destination/lake/match.h"
#include "destination/lake/purge.h"
#include "destination/lake/ties.h"

namespace lakeload {
namespace {

delta::Files AsAddFiles(const auto& staged) {
  delta::Files files;
  for (const StagedFile& file : staged) files.push_back(delta::AddFile::For(file));
  return files;
}

// The rows of a batch whose bit in `mask` is `wanted`.
BatchPtr RowsWhere(const arrow::RecordBatch& batch, int64_t first_row, const RowMask& mask, bool wanted) {
  const std::shared_ptr<arrow::Buffer> bits = Unwrap(arrow::AllocateEmptyBitmap(batch.num_rows()));
  arrow::internal::GenerateBitsUnrolled(bits->mutable_data(), 0, batch.num_rows(),
                                        [&] { return mask.Has(first_row++) == wanted; });
  const arrow::BooleanArray keep(batch.num_rows(), bits);
  BatchPtr rows = batch.Slice(0);
  return keep.false_count() == 0 ? rows : Unwrap(arrow::compute::Filter(rows, keep)).record_batch();
}

}  // namespace

std::unique_ptr<Stager> NewDataFiles(const delta::Log& log, const Names& key, bool is_staging) {
  const auto new_name = [part = 0]() mutable { return std::format("part-{:05}-{}.parquet", part++, NewUuid()); };
  return std::make_unique<FileSeries>(log.store(),
                                      FileSeries::Settings{log.folder(), new_name, key, Codec::kSnappy, is_staging});
}

void TableEdit::SetKept(bool kept) {
  for (const std::unique_ptr<Stager>& series : written_) series->SetKept(kept);
}

MergeJob TableEdit::JobFor(const WriteRule& rule, const Names& columns, const delta::Files& staged) const {
  MergeJob job{log_, rule, schema_, nullptr, staged, files_, memory_bytes_};
  job.staged_schema = job.ColumnsNamed(columns);
  return job;
}

delta::Files TableEdit::CopyRows(const MergeJob& job, const delta::AddFile& file, const SchemaPtr& columns,
                                 const auto& select) {
  std::unique_ptr<Stager> series = NewDataFiles(log_, job.rule.key);
  job.Read(file, columns,
           [&](const arrow::RecordBatch& batch, int64_t first_row) { series->Write(select(batch, first_row)); });
  return Keep(std::move(series));
}

delta::Files TableEdit::Keep(std::unique_ptr<Stager> series) {
  delta::Files files = AsAddFiles(series->Finish());
  const std::scoped_lock lock(mutex_);
  written_.push_back(std::move(series));
  return files;
}

void TableEdit::Write(const MergeJob& job, MergeVerdicts& verdicts) {
  Inheritance inheritance(job, verdicts);
  const auto survivors = [&](size_t file) -> delta::Files {
    const RowMask& leaving = verdicts.leaving[file];
    if (leaving.Count() == 0) return {job.stored[file]};
    if (leaving.Count() == leaving.rows()) return {};
    return CopyRows(job, job.stored[file], job.table_schema, [&](const arrow::RecordBatch& batch, int64_t first_row) {
      return RowsWhere(batch, first_row, leaving, false);
    });
  };
  const auto arrivals = [&](size_t file) -> delta::Files {
    const RowMask& landing = verdicts.landing[file];
    if (landing.Count() == 0) return {};
    const Inheritance::Share share = inheritance.Take(file, landing.rows());

    if (landing.Count() == landing.rows() && share.empty()) return {job.staged[file]};
    return CopyRows(job, job.staged[file], job.staged_schema, [&](const arrow::RecordBatch& batch, int64_t first_row) {
      return RowsWhere(*share.Extend(batch, first_row), first_row, landing, true);
    });
  };
  Rewrite(job, files_.size() + job.staged.size(),
          [&](size_t index) { return index < files_.size() ? survivors(index) : arrivals(index - files_.size()); });
}

void TableEdit::Rewrite(const MergeJob& job, size_t count, const std::function<delta::Files(size_t)>& rewrite) {
  std::vector<delta::Files> results(count);
  ParallelFor(count, job.width(), [&](size_t index) { results[index] = rewrite(index); });
  files_ = results | std::views::join | std::views::as_rvalue | std::ranges::to<delta::Files>();
}

// Rows from before the table had the flag get the value that their other bookkeeping implies.
void TableEdit::FillFlag(const MergeJob& job) {
  const FoldRule& fold = *job.rule.fold;
  const int index = schema_->GetFieldIndex(fold.meta.flag());
  const auto fill = [&](const arrow::RecordBatch& batch, int64_t /*first_row*/) {
    const arrow::BooleanArray known(batch.column_data(index));
    const ArrayPtr ends = batch.GetColumnByName(fold.is_history() ? fold.meta.valid_to : fold.meta.deleted_at);
    std::vector<bool> flags(batch.num_rows());
    for (int64_t row = 0; row < batch.num_rows(); ++row)
      flags[row] = known.IsValid(row) ? known.Value(row) : (ends && ends->IsValid(row)) != fold.is_history();
    return Unwrap(batch.SetColumn(index, schema_->field(index), BooleansOf(flags)));
  };
  Rewrite(job, files_.size(), [&](size_t file) {
    const bool has_nulls = RangeOf(files_[file].Statistics(), *schema_->field(index)).may_have_null;
    return has_nulls ? CopyRows(job, files_[file], schema_, fill) : delta::Files{files_[file]};
  });
}

int64_t TableEdit::Purge(const Manifest& load) {
  const delta::Files staged = AsAddFiles(load.files);
  const MergeJob job = JobFor(load.rule, load.rule.key, staged);
  MergeVerdicts absent(job);
  if (load.purge_spares_keys()) MatchAbsentKeys(job, absent);
  std::atomic<int64_t> live = 0;
  std::atomic<int64_t> taken = 0;
  Rewrite(job, files_.size(), [&](size_t file) {
    RowMask purged = FindPurged(log_, files_[file], *schema_, *load.purge, live);
    for (int64_t row = 0; row < absent.leaving[file].rows(); ++row) {
      if (!absent.leaving[file].Has(row)) purged.Clear(row);
    }
    taken += purged.Count();
    if (purged.Count() == 0) return delta::Files{files_[file]};
    if (purged.Count() == purged.rows() && !load.purge->is_soft()) return delta::Files();
    return CopyRows(job, files_[file], schema_, [&](const arrow::RecordBatch& batch, int64_t first_row) {
      return load.purge->is_soft() ? MarkPurged(batch, first_row, purged, *load.purge)
                                   : RowsWhere(batch, first_row, purged, false);
    });
  });
  return taken;
}

Counts TableEdit::Fold(const Manifest& load, const delta::Files& staged) {
  delta::Files stored;
  MergeJob job{log_, load.rule, schema_, schema_, staged, stored, memory_bytes_};
  if (load.rule.fold->fills_flag) FillFlag(job);
  if (staged.empty() && !load.sweeps()) return {};
  stored = files_;
  if (hidden_ != nullptr) std::ranges::move(hidden_->files(), std::back_inserter(stored));
  std::vector<std::unique_ptr<Stager>> series;
  const auto new_series = [&]() -> Stager& {
    const std::scoped_lock lock(mutex_);
    return *series.emplace_back(NewDataFiles(log_, load.rule.key));
  };
  // Without a place for them, nothing is hidden, so nothing is written to it.
  std::unique_ptr<Stager> hidden = hidden_ != nullptr ? hidden_->NewFiles() : NewDataFiles(log_, {});
  MergeVerdicts verdicts(job);
  FoldChanges(job, load, files_.size(), verdicts, new_series, *hidden);
  if (hidden_ != nullptr) hidden_->Add(std::move(hidden));
  Write(job, verdicts);
  for (std::unique_ptr<Stager>& rows : series) std::ranges::move(Keep(std::move(rows)), std::back_inserter(files_));
  return verdicts.counts;
}

Counts TableEdit::Apply(const Manifest& load) {
  Counts counts{.read = load.rows};
  const delta::Files staged = AsAddFiles(load.files);
  // A file that was vacuumed since it was staged must not be adopted.
  for (const delta::AddFile& file : staged) log_.OpenData(file);

  if (load.rule.mode == Mode::kOverwrite || (load.rule.purges_absent_keys && staged.empty() && !load.rule.fold)) {
    counts.purged = log_.CountRows(std::exchange(files_, {}));
  }
  if (load.rule.fold) return counts += Fold(load, staged);
  if (load.rule.key.empty()) {
    counts.inserted = log_.CountRows(staged);
    files_.insert(files_.end(), staged.begin(), staged.end());
    return counts;
  }
  if (load.rule.purges_absent_keys && !files_.empty()) {
    const MergeJob job = JobFor(load.rule, load.rule.key, staged);
    MergeVerdicts verdicts(job);
    MatchAbsentKeys(job, verdicts);
    Write(job, verdicts);
    counts += verdicts.counts;
  }
  // Files with other columns are merged after each other, so each keeps what it does not mention.
  const auto same_columns = [](const StagedFile& a, const StagedFile& b) {
    return std::ranges::is_permutation(a.columns, b.columns);
  };
  for (const auto run : load.files | std::views::chunk_by(same_columns)) {
    const delta::Files files = AsAddFiles(run);
    const MergeJob job = JobFor(load.rule, run.front().columns, files);
    MergeVerdicts verdicts(job);
    MatchKeys(job, verdicts);
    DropUnchanged(job, verdicts);
    Write(job, verdicts);
    counts += verdicts.counts;
  }
  return counts;
}

}  // namespace lakeload
