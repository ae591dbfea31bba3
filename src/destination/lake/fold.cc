#include "destination/lake/fold.h"

#include <mutex>

#include <xxhash.h>

#include "base/error.h"
#include "base/log.h"
#include "columnar/arrays.h"
#include "columnar/row_encoding.h"
#include "destination/lake/fold_group.h"
#include "destination/lake/hidden_table.h"
#include "destination/lake/key_groups.h"

namespace lakeload {
namespace {

constexpr int64_t kRowsPerFold = 65'536;
constexpr int64_t kMaxFolds = 16'384;
constexpr int64_t kRowsWorthAFile = 100'000;
constexpr int64_t kBytesPerStoredByte = 5;  // How much rows grow as they are read.

class LoadFold {
 public:
  LoadFold(const MergeJob& job, const Manifest& load, size_t first_hidden, MergeVerdicts& verdicts)
      : job_(job),
        load_(load),
        first_hidden_(first_hidden),
        verdicts_(verdicts),
        schema_(GroupSchema(*job.table_schema)) {}

  void Run(const std::function<delta::DataWriter&()>& new_series, Stager& hidden) {
    Route();
    Buckets groups(CountGroups(), job_.memory_bytes / 8);
    delta::DataWriter& rows = new_series();
    ParallelFor(job_.staged.size(), job_.width(), [&](size_t file) {
      const RowMask landing = IsAdopted(file) ? RowMask() : std::exchange(verdicts_.landing[file], {});
      // Many rows keep to a file of their own, which then has their span of keys.
      delta::DataWriter* own = landing.Count() >= kRowsWorthAFile ? &new_series() : nullptr;
      Gather(Place::kStaged, file, groups, landing, [&](const BatchPtr& batch) {
        if (own != nullptr) return own->Write(batch);
        const std::scoped_lock lock(mutex_);
        rows.Write(batch);
      });
      if (own != nullptr) own->Finish();
    });
    ParallelFor(job_.stored.size(), job_.width(),
                [&](size_t file) { Gather(file < first_hidden_ ? Place::kStored : Place::kHidden, file, groups); });
    ParallelFor(groups.size(), job_.width(), [&](size_t group) {
      if (BatchPtr batch = DeserializeBatches(schema_, groups.Take(group))) Fold(std::move(batch), rows, hidden);
    });
  }

 private:
  // Some readers refuse a file with a column that the table lacks.
  bool IsAdopted(size_t file) const {
    return verdicts_.landing[file].Count() == load_.files[file].rows && !HasMarks(load_.files[file].columns);
  }

  // The staged rows that are upserts and have a value for every column.
  RowMask WholeRows(size_t file) const {
    const StagedFile& staged = load_.files[file];
    const auto has = [&](const FieldPtr& field) { return std::ranges::contains(staged.columns, field->name()); };
    RowMask whole(staged.rows, std::ranges::all_of(load_.columns->fields(), has));
    arrow::FieldVector marks = {schema_->GetFieldByName(kOpColumn), schema_->GetFieldByName(kUnchangedColumn)};
    if (std::ranges::none_of(marks, has)) return whole;
    job_.Read(job_.staged[file], arrow::schema(marks), [&](const arrow::RecordBatch& batch, int64_t first_row) {
      const arrow::Int8Array ops(batch.column_data(0));
      const ArrayPtr unchanged = batch.column(1);
      for (int64_t row = 0; row < ops.length(); ++row) {
        if ((ops.IsValid(row) && ops.Value(row) != 0) || unchanged->IsValid(row)) whole.Clear(first_row + row);
      }
    });
    return whole;
  }

  void Route() {
    whole_.resize(job_.staged.size());
    ParallelFor(whole_.size(), job_.width(), [&](size_t file) { whole_[file] = WholeRows(file); });
    const bool reads_all = load_.sweeps() || job_.stored.empty();
    KeyGroups keys(job_, reads_all ? KeySurvey::OfEverything(job_) : SurveyKeys(job_), load_.sweeps(), verdicts_);
    for (const RowMask& mask : verdicts_.landing) folding_staged_.emplace_back(mask.rows());
    for (const RowMask& mask : verdicts_.leaving) folding_stored_.emplace_back(mask.rows());
    const std::vector<Truncation>& truncations = load_.fold_state.truncations;
    if (!truncations.empty()) floor_ = EncodedPosition(truncations.back(), load_.rule, *schema_);
    ParallelFor(keys.size(), job_.width(), [&](size_t group) {
      Counts counts;
      keys.ForEachKey(group, [&](std::span<const Contender> rows) { RouteKey(rows, counts); });
      const std::scoped_lock lock(mutex_);
      verdicts_.counts += counts;
    });
  }

  void RouteKey(std::span<const Contender> rows, Counts& counts) {
    const auto rank = [](const Contender& row) { return std::tie(row.position, row.ref); };
    const Contender* base = nullptr;  // In an upsert, nothing staged before it matters.
    int64_t stored = 0;
    for (const Contender& row : rows) {
      stored += row.is_stored ? 1 : 0;
      if (!row.is_stored && whole_[row.ref.file].Has(row.ref.row) && (base == nullptr || rank(row) > rank(*base)))
        base = &row;
    }
    if (stored == std::ssize(rows) && !load_.sweeps()) return;
    const auto is_moot = [&](const Contender& row) {
      return !load_.rule.fold->is_history() && base != nullptr && !row.is_stored && rank(row) < rank(*base);
    };
    const int64_t moot = std::ranges::count_if(rows, is_moot);
    counts.skipped += moot;
    if (base != nullptr && moot + 1 == std::ssize(rows) &&
        (!floor_ || (!floor_->empty() && base->position >= *floor_))) {
      verdicts_.landing[base->ref.file].Set(base->ref.row);
      ++counts.inserted;
      return;
    }
    for (const Contender& row : rows) {
      if (!is_moot(row)) (row.is_stored ? folding_stored_ : folding_staged_)[row.ref.file].Set(row.ref.row);
    }
  }

  size_t CountGroups() const {
    int64_t rows = 0;
    int64_t bytes = 0;
    for (const auto& [files, masks] :
         {std::pair(&job_.staged, &folding_staged_), std::pair(&job_.stored, &folding_stored_)}) {
      for (const auto& [file, mask] : std::views::zip(*files, *masks)) {
        rows += mask.Count();
        bytes += (file.bytes() / std::max<int64_t>(mask.rows(), 1) + 1) * mask.Count();
      }
    }
    const int64_t by_bytes = bytes * kBytesPerStoredByte / (job_.memory_bytes / 32);
    return std::min(1 + std::max(rows / kRowsPerFold, by_bytes), kMaxFolds);
  }

  // Passes the `landing` rows to `land` on the way.
  void Gather(Place place, size_t file, Buckets& groups, const RowMask& landing = {},
              const std::function<void(const BatchPtr&)>& land = nullptr) const {
    const RowMask& wanted = (place == Place::kStaged ? folding_staged_ : folding_stored_)[file];
    if (wanted.Count() == 0 && landing.Count() == 0) return;
    // The last two are added here.
    const arrow::FieldVector fields(schema_->fields().begin(), schema_->fields().end() - 2);
    const delta::AddFile& source = (place == Place::kStaged ? job_.staged : job_.stored)[file];
    const auto gather = [&](const arrow::RecordBatch& batch, int64_t first_row) {
      const arrow::ArrayVector key = ColumnsOf(batch, job_.rule.key);
      const arrow::Int64Array loads(batch.GetColumnByName(kLoadNumberColumn)->data());
      const arrow::Int64Array sealed(batch.GetColumnByName(kSealedAtColumn)->data());
      std::map<size_t, std::vector<int32_t>> by_group;
      std::vector<int32_t> landed;
      for (int32_t row = 0; row < batch.num_rows(); ++row) {
        if (landing.rows() > 0 && landing.Has(first_row + row)) landed.push_back(row);
        if (!wanted.Has(first_row + row)) continue;
        if (place == Place::kHidden &&
            (load_.fold_state.IsVoid(loads.Value(row)) || sealed.Value(row) < load_.hidden_since_ms()))
          continue;
        const std::string bytes = EncodedRow(key, row);
        by_group[XXH3_64bits(bytes.data(), bytes.size()) % groups.size()].push_back(row);
      }
      if (!landed.empty()) {
        const arrow::ArrayVector own(batch.columns().begin(),
                                     batch.columns().begin() + job_.table_schema->num_fields());
        land(TakeRows(*arrow::RecordBatch::Make(job_.table_schema, batch.num_rows(), own), landed));
      }
      for (const auto& [group, rows] : by_group) {
        arrow::ArrayVector columns = TakeRows(batch, rows)->columns();
        columns.push_back(Repeated(arrow::Int8Scalar(std::to_underlying(place)), std::ssize(rows)));
        std::vector<int64_t> refs(rows.begin(), rows.end());
        for (int64_t& ref : refs) ref += (static_cast<int64_t>(file) << 32) + first_row;
        columns.push_back(NumbersOf<arrow::Int64Array>(std::move(refs)));
        groups.Add(group, SerializeBatch(*arrow::RecordBatch::Make(schema_, std::ssize(rows), std::move(columns))));
      }
    };
    job_.Read(source, arrow::schema(fields), gather, [&](const delta::RowGroup& group) {
      return wanted.HasAny(group.first_row, group.end_row) || landing.HasAny(group.first_row, group.end_row);
    });
  }

  void Fold(BatchPtr batch, delta::DataWriter& rows, Stager& hidden) {
    FoldGroup group(load_, std::move(batch));
    const auto rule = load_.rule.fold->is_history() ? FoldHistory : FoldUpsert;
    group.ForEachKey([&](FoldGroup::Events& events) { rule(group, events); });
    const FoldResult result = group.Finish();
    const std::string table = job_.data.log().store().Locate(job_.data.log().folder());
    for (const auto& [field, column] : std::views::zip(job_.table_schema->fields(), result.rows->columns())) {
      if (field->nullable() || column->null_count() == 0) continue;
      Fail(ErrorKind::kBadInput, "{}: column {} is NOT NULL, but a change has no value for it and none to keep", table,
           field->name());
    }
    for (const std::string& column : result.orphans)
      Warn("{}: some values of {} are marked as unchanged, but their key has no previous value, so they are NULL",
           table, column);
    for (const RowRef& ref : result.leaving) verdicts_.leaving[ref.file].Set(ref.row);
    const std::scoped_lock lock(mutex_);
    rows.Write(arrow::RecordBatch::Make(job_.table_schema, result.rows->num_rows(), result.rows->columns()));
    hidden.Write(AsHidden(*result.hidden, job_.data.layout()));
    verdicts_.counts += result.counts;
    verdicts_.lost_rows += result.lost_rows;
  }

  const MergeJob& job_;
  const Manifest& load_;
  size_t first_hidden_;
  MergeVerdicts& verdicts_;
  SchemaPtr schema_;
  std::optional<std::string> floor_;  // The highest truncation's position; empty where arrival is the order.
  std::vector<RowMask> whole_;
  std::vector<RowMask> folding_staged_;
  std::vector<RowMask> folding_stored_;
  std::mutex mutex_;
};

}  // namespace

void FoldChanges(const MergeJob& job, const Manifest& load, size_t first_hidden, MergeVerdicts& verdicts,
                 const std::function<delta::DataWriter&()>& new_series, Stager& hidden) {
  LoadFold(job, load, first_hidden, verdicts).Run(new_series, hidden);
}

}  // namespace lakeload
