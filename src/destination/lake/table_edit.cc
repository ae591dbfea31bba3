#include "destination/lake/table_edit.h"

#include <deque>
#include <mutex>
#include <ranges>

#include <arrow/util/bitmap_generate.h>

#include "base/error.h"
#include "columnar/arrays.h"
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
  return KeepRows(batch, arrow::BooleanArray(batch.num_rows(), bits));
}

}  // namespace

std::unique_ptr<Stager> NewDataFiles(const delta::Log& log, FileSeries::Settings settings) {
  settings.folder = log.folder();
  settings.new_name = [part = 0]() mutable { return delta::NewPartName(part++); };
  return std::make_unique<FileSeries>(log.store(), std::move(settings));
}

MergeJob TableEdit::JobFor(const WriteRule& rule, const Names& columns, const delta::Files& staged) const {
  MergeJob job{data_, rule, data_.schema(), nullptr, staged, files_, settings_.memory_bytes};
  job.staged_schema = job.ColumnsNamed(columns);
  return job;
}

delta::DataWriter TableEdit::NewWriter(bool is_plain) const {
  using enum delta::DataWriter::Form;
  return {data_, drafts_, {settings_.indexed, settings_.memory_bytes / 4, is_plain ? kPlain : kData}};
}

delta::Files TableEdit::CopyRows(const MergeJob& job, const delta::AddFile& file, const SchemaPtr& columns,
                                 const auto& select) {
  delta::DataWriter writer = NewWriter(file.is_plain());
  delta::RowReader reader = job.data.Open(file);
  reader.FitBatchesTo(job.memory_bytes / job.width());
  reader.Select(columns);
  while (const BatchPtr batch = reader.Next()) writer.Write(select(*batch, reader.first_row()));
  return writer.Finish();
}

delta::Files TableEdit::Without(const MergeJob& job, const delta::AddFile& file, const RowMask& leaving) {
  const int64_t count = leaving.Count();
  if (count == 0) return {file};
  if (count == leaving.rows()) return {};
  if (!settings_.marks_rows) {
    copied_rows_ += leaving.rows() - count;
    return CopyRows(job, file, job.table_schema, [&](const arrow::RecordBatch& batch, int64_t first_row) {
      return RowsWhere(batch, first_row, leaving, false);
    });
  }
  const int64_t all_rows = leaving.rows() + file.deleted_rows();
  const delta::DeletedRows before = delta::ReadDeletionVector(data_.log(), file, all_rows);
  delta::DeletedRows after;
  size_t passed = 0;
  leaving.ForEach([&](uint64_t row) {
    for (; passed < before.size() && before[passed] <= row + passed; ++passed) after.push_back(before[passed]);
    after.push_back(row + passed);
  });
  std::ranges::copy(before | std::views::drop(passed), std::back_inserter(after));
  return {file.WithDeletionVector(vectors_->Add(after), all_rows)};
}

void TableEdit::Write(const MergeJob& job, MergeVerdicts& verdicts) {
  Inheritance inheritance(job, verdicts);
  const auto survivors = [&](size_t file) { return Without(job, job.stored[file], verdicts.leaving[file]); };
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
  vectors_.emplace();
  ParallelFor(count, job.width(), [&](size_t index) { results[index] = rewrite(index); });
  vectors_->Write(data_.log(), drafts_);
  files_ = results | std::views::join | std::views::as_rvalue | std::ranges::to<delta::Files>();
}

// Rows from before the table had the flag get the value that their other bookkeeping implies.
void TableEdit::FillFlag(const MergeJob& job) {
  const FoldRule& fold = *job.rule.fold;
  const SchemaPtr& schema = job.table_schema;
  const int index = schema->GetFieldIndex(fold.meta.flag());
  const auto fill = [&](const arrow::RecordBatch& batch, int64_t /*first_row*/) {
    const arrow::BooleanArray known(batch.column_data(index));
    const ArrayPtr ends = batch.GetColumnByName(fold.is_history() ? fold.meta.valid_to : fold.meta.deleted_at);
    std::vector<bool> flags(batch.num_rows());
    for (int64_t row = 0; row < batch.num_rows(); ++row)
      flags[row] = known.IsValid(row) ? known.Value(row) : (ends && ends->IsValid(row)) != fold.is_history();
    return Unwrap(batch.SetColumn(index, schema->field(index), BooleansOf(flags)));
  };
  Rewrite(job, files_.size(), [&](size_t file) {
    const bool has_nulls = data_.RangeOf(files_[file], schema->field(index)).may_have_null;
    return has_nulls ? CopyRows(job, files_[file], schema, fill) : delta::Files{files_[file]};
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
    RowMask purged = FindPurged(data_, files_[file], *load.purge, live);
    for (int64_t row = 0; row < absent.leaving[file].rows(); ++row) {
      if (!absent.leaving[file].Has(row)) purged.Clear(row);
    }
    taken += purged.Count();
    delta::Files files = Without(job, files_[file], purged);
    if (purged.Count() == 0 || !load.purge->is_soft()) return files;
    const auto mark = [&](const arrow::RecordBatch& batch, int64_t first_row) {
      return MarkPurged(*RowsWhere(batch, first_row, purged, true), *load.purge);
    };
    std::ranges::move(CopyRows(job, files_[file], job.table_schema, mark), std::back_inserter(files));
    return files;
  });
  lost_rows_ += taken;
  return taken;
}

Counts TableEdit::Fold(const Manifest& load, const delta::Files& staged) {
  delta::Files stored;
  MergeJob job{data_, load.rule, data_.schema(), data_.schema(), staged, stored, settings_.memory_bytes};
  HiddenTable* const hidden_table = settings_.hidden;
  if (load.rule.fold->fills_flag) FillFlag(job);
  if (staged.empty() && !load.sweeps()) return {};
  stored = files_;
  if (hidden_table != nullptr) std::ranges::move(hidden_table->files(), std::back_inserter(stored));
  std::deque<delta::DataWriter> series;
  std::mutex mutex;
  const auto new_series = [&]() -> delta::DataWriter& {
    const std::scoped_lock lock(mutex);
    return series.emplace_back(NewWriter(/*is_plain=*/true));
  };
  // Without a place for them, nothing is hidden, so nothing is written to it.
  std::unique_ptr<Stager> hidden = hidden_table != nullptr ? hidden_table->NewFiles() : NewDataFiles(data_.log(), {});
  MergeVerdicts verdicts(job);
  FoldChanges(job, load, files_.size(), verdicts, new_series, *hidden);
  if (hidden_table != nullptr) hidden_table->Add(std::move(hidden));
  Write(job, verdicts);
  for (delta::DataWriter& rows : series) std::ranges::copy(rows.Finish(), std::back_inserter(files_));
  lost_rows_ += verdicts.lost_rows;
  return verdicts.counts;
}

Counts TableEdit::Apply(const Manifest& load) {
  Counts counts{.read = load.rows};
  const delta::Files staged = AsAddFiles(load.files);
  // A file that was vacuumed since it was staged must not be adopted.
  for (const delta::AddFile& file : staged) data_.Open(file);

  if (load.rule.mode == Mode::kOverwrite || (load.rule.purges_absent_keys && staged.empty() && !load.rule.fold)) {
    counts.purged = data_.CountRows(std::exchange(files_, {}));
    if (load.rule.purges_absent_keys) lost_rows_ += counts.purged;
  }
  if (load.rule.fold) return counts += Fold(load, staged);
  if (load.rule.key.empty()) {
    counts.inserted = data_.CountRows(staged);
    files_.insert(files_.end(), staged.begin(), staged.end());
    return counts;
  }
  if (load.rule.purges_absent_keys && !files_.empty()) {
    const MergeJob job = JobFor(load.rule, load.rule.key, staged);
    MergeVerdicts verdicts(job);
    MatchAbsentKeys(job, verdicts);
    Write(job, verdicts);
    lost_rows_ += verdicts.counts.purged;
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

const delta::Files& TableEdit::Finish() {
  if (data_.layout().is_plain()) return files_;
  delta::DataWriter writer = NewWriter(/*is_plain=*/false);
  for (const delta::AddFile& file : files_ | std::views::filter(&delta::AddFile::is_plain))
    data_.Read(file, data_.schema(), [&](const BatchPtr& batch, int64_t /*first_row*/) { writer.Write(batch); });
  std::erase_if(files_, std::mem_fn(&delta::AddFile::is_plain));
  std::ranges::copy(writer.Finish(), std::back_inserter(files_));
  return files_;
}

}  // namespace lakeload
