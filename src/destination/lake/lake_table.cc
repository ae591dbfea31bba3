#include "destination/lake/lake_table.h"

#include <set>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "columnar/partition_values.h"
#include "delta/checkpoint.h"
#include "delta/commit.h"
#include "delta/features.h"
#include "delta/metadata.h"
#include "destination/lake/change_feed.h"
#include "destination/lake/file_skipping.h"
#include "destination/lake/hidden_table.h"
#include "destination/lake/load_edit.h"
#include "destination/lake/loads_in_log.h"
#include "destination/lake/purge.h"
#include "destination/lake/replacement.h"
#include "destination/lake/table_edit.h"
#include "destination/lake/table_setup.h"
#include "destination/lake/upkeep.h"

namespace lakeload {
namespace {

delta::Change ChangeOf(const WriteRule& rule) {
  if (rule.merges()) return delta::Change::kMerge;
  return rule.mode == Mode::kOverwrite ? delta::Change::kReplaceFiles : delta::Change::kAppend;
}

delta::Files FilesNotIn(const delta::Files& files, const delta::Files& others) {
  std::set<std::string> keys;
  for (const delta::AddFile& file : others) keys.insert(file.key());
  delta::Files rest;
  std::ranges::copy_if(files, std::back_inserter(rest),
                       [&](const delta::AddFile& file) { return !keys.contains(file.key()); });
  return rest;
}

// Such loads come round by the clock, so one that changes nothing makes no version. To apply it again, however late,
// is harmless: either the table is still the same, or a later load has recorded its own number.
bool IsCaptured(const Manifest& load) {
  return load.checkpoint && load.checkpoint->source.starts_with(kCapturePrefix) && !load.load_id_is_explicit &&
         !load.replay;
}

// The columns that stay the same when a row is updated.
Names RowIdentity(const WriteRule& rule) {
  Names names = rule.key;
  if (rule.fold && rule.fold->is_history()) names.push_back(rule.fold->meta.valid_from);
  return names;
}

void NoteCopying(const std::string& table, int64_t copied_rows, const Counts& counts) {
  constexpr int64_t kRowsWorthNoting = 500'000;
  constexpr int64_t kCopiesPerChange = 20;
  const int64_t changed = counts.inserted + counts.updated + counts.deleted + counts.purged;
  if (copied_rows < std::max(kRowsWorthNoting, kCopiesPerChange * changed)) return;
  LogLine(std::format("{}: wrote {} again to change {}. With --deletion-vectors a merge writes only what changed",
                      table, Counted(copied_rows, "unchanged row"), WithCommas(changed)));
}

class LakeTable : public Table {
 public:
  LakeTable(Store& store, std::string folder, std::string name, int64_t memory_bytes)
      : log_(store, std::move(folder)), name_(std::move(name)), memory_bytes_(memory_bytes) {}

  std::optional<TableState> Refresh() override {
    log_.Refresh();
    if (!log_.latest()) return std::nullopt;
    return TableState{.id = table_id(),
                      .schema = DataOf(snapshot().metadata).schema(),
                      .version = snapshot().version,
                      .last_applied = snapshot().TransactionVersion(app_id()),
                      .made_by_lakeload = snapshot().IsEnabled(kMadeByProperty)};
  }

  bool MayHaveRows() override { return !snapshot().files.empty(); }

  PurgeOutlook Foresee(const VersionPurge& purge) override {
    const delta::Snapshot table = Readable(std::nullopt);
    const delta::DataFiles data = DataOf(table.metadata);
    std::atomic<int64_t> live = 0;
    int64_t taken = 0;
    for (const delta::AddFile& file : table.LiveFiles()) taken += FindPurged(data, file, purge, live).Count();
    return {taken, live - taken};
  }

  void CheckWritable(const WriteRule& rule, const arrow::Schema& columns) override {
    if (!log_.latest()) {
      if (columns.num_fields() > 0) NewTable(name_, columns, rule);
      return;
    }
    delta::CheckWritable(snapshot(), name_, ChangeOf(rule), columns);
    CheckPartitions(name_, DataOf(snapshot().metadata).layout(), rule);
    CheckClustering(name_, snapshot(), rule);
    if (!UpgradeFor(columns.fields()).is_null() && !snapshot().IsEnabled(kMadeByProperty)) {
      Fail(ErrorKind::kRefused,
           "{} would need the Delta feature timestampNtz for a new column of times with no zone, and that can lock out "
           "its other readers. Declare the column with --types COLUMN=timestamp (UTC) or --types COLUMN=string",
           name_);
    }
  }

  void CheckReplaceable(const Replacement& replacement) override {
    const bool swaps_files = CanSwapFiles(snapshot(), replacement);
    delta::CheckWritable(snapshot(), name_, swaps_files ? delta::Change::kReplaceFiles : delta::Change::kMerge,
                         *replacement.loads.back().columns);
    if (!swaps_files) CheckRebuildable(log_, hidden_folder(), app_id(), replacement);
  }

  RowLoss ForeseeLoss(const Manifest& draft, const std::optional<Replacement>& replacement, const MetaColumns& liveness,
                      double harmless_share) override {
    const delta::DataFiles present = DataOf(snapshot().metadata);
    const delta::Files before = snapshot().LiveFiles();
    const int64_t live = CountLiveRows(present, before, liveness);
    const bool takes_a_row_a_change = !replacement && !draft.rule.replaces_table() && !draft.sweeps() && !draft.purge;
    if (live == 0 ||
        (takes_a_row_a_change && static_cast<double>(draft.rows) < harmless_share * static_cast<double>(live)))
      return {live, 0};
    const delta::DataFiles data = DataOf(MetadataWith(ColumnsToAdd(draft, *present.schema())));
    // Marking rows is the cheaper way, and nothing of this is kept.
    LoadEdit trial(data, hidden_folder(), draft, replacement, before,
                   {.memory_bytes = memory_bytes_, .marks_rows = true});
    const bool goes_by_number = replacement || draft.rule.mode == Mode::kOverwrite;
    const int64_t lost = goes_by_number ? live - CountLiveRows(data, trial.edit().files(), Liveness(draft, draft))
                                        : trial.edit().lost_rows();
    return {live, std::clamp<int64_t>(lost, 0, live)};
  }

  void Create(const arrow::Schema& schema, const WriteRule& rule) override {
    delta::Commit(log_, -1, NewTable(name_, schema, rule));
  }

  LedgerPlace ledger_place() override { return {log_.store(), LedgerFolder(log_, table_id())}; }

  std::unique_ptr<Stager> NewStager(const std::string& /*load_id*/, const WriteRule& rule) override {
    const Names partitions = log_.latest() ? delta::PartitionColumnsOf(snapshot().metadata) : rule.partition_by;
    const auto check = [=](const arrow::RecordBatch& changes) { CheckPartitionValues(changes, partitions, rule); };
    return NewDataFiles(log_, {.key = IndexedColumns(rule), .folds_here = true, .check = check});
  }

  std::shared_ptr<arrow::io::RandomAccessFile> OpenStaged(const StagedFile& file) override {
    return log_.store().Open(log_.folder() + "/" + file.path);
  }

  void FindRows(const BatchPtr& keys, const SchemaPtr& columns,
                const std::function<void(const BatchPtr&)>& take) override {
    const delta::Files files = snapshot().LiveFiles();
    const delta::DataFiles data = DataOf(snapshot().metadata);
    FileSkipper skipper(RangesOf(data, files, keys->schema()->field(0)));
    skipper.See(*keys->column(0));
    std::vector<bool> may_match(files.size(), true);
    skipper.RuleOut(may_match);
    for (size_t file = 0; file < files.size(); ++file) {
      if (may_match[file]) data.Read(files[file], columns, [&](const BatchPtr& rows, int64_t) { take(rows); });
    }
  }

  void ReadColumns(const SchemaPtr& columns, const std::function<void(const BatchPtr&)>& take) override {
    const delta::Snapshot read = Readable(std::nullopt);
    const delta::DataFiles data = DataOf(read.metadata);
    for (const delta::AddFile& file : read.LiveFiles())
      data.Read(file, columns, [&](const BatchPtr& rows, int64_t) { take(rows); });
  }

  void BeforeSeal(const Manifest& load) override {
    while (load.rule.deletion_vectors && !TakesDeletionVectors(snapshot())) {
      if (delta::Commit(log_, snapshot().version, EnablingDeletionVectors(snapshot())))
        Warn("{} now lists the Delta feature deletionVectors, which some readers lack", name_);
      RefreshFor(load);
    }
  }

  Outcome Apply(const Manifest& load, const std::optional<Replacement>& replacement) override {
    return Settle(load, [&] { return TryToApply(load, replacement); });
  }

  Outcome Abandon(const Manifest& load) override {
    return Settle(load, [&]() -> std::optional<Outcome> {
      delta::CheckWritable(snapshot(), name_, delta::Change::kNone);
      const std::optional<int64_t> version =
          delta::Commit(log_, snapshot().version,
                        {.operation = kAbandonOperation,
                         .note = NoteOf(load, {}),
                         .app_versions = {{app_id(), load.number}, {abandoned_app_id(), load.number}}});
      return version.transform([](int64_t at) { return Outcome{.abandoned = true, .version = at}; });
    });
  }

  void Scan(std::optional<int64_t> version, std::optional<int64_t> limit,
            const std::function<void(const BatchPtr&)>& take) override {
    const delta::Snapshot read = Readable(version);
    const delta::DataFiles data = DataOf(read.metadata);
    take(Unwrap(arrow::RecordBatch::MakeEmpty(data.schema())));
    int64_t rows_left = limit.value_or(std::numeric_limits<int64_t>::max());
    for (const delta::AddFile& file : read.LiveFiles()) {
      if (rows_left <= 0) return;
      delta::RowReader reader = data.Open(file);
      reader.Select(data.schema());
      for (BatchPtr batch; rows_left > 0 && (batch = reader.Next()); rows_left -= batch->num_rows())
        take(batch->Slice(0, rows_left));
    }
  }

  void Maintain(const Upkeep& upkeep, UpkeepReport& report) override {
    MaintainLakeTable(log_, name_, ledger_place(), upkeep, report);
  }

  int64_t CountRows(std::optional<int64_t> version) override {
    const delta::Snapshot read = Readable(version);
    return DataOf(read.metadata).CountRows(read.LiveFiles());
  }

 private:
  const delta::Snapshot& snapshot() const { return log_.latest().value(); }

  const std::string& table_id() const {
    if (std::string id = snapshot().id(); id != id_in_log_) {
      table_id_ = LedgerIdOf(log_);
      id_in_log_ = std::move(id);
    }
    return table_id_;
  }

  // With the table's id in them, a clone's records are not taken for its own.
  std::string app_id() const { return std::string(kAppIdPrefix) + table_id(); }
  std::string abandoned_app_id() const { return app_id() + ":abandoned"; }
  std::string hidden_folder() { return HiddenFolderIn(ledger_place()); }

  Json MetadataWith(const arrow::FieldVector& added) const {
    return added.empty() ? snapshot().metadata : delta::WithColumns(snapshot().metadata, added);
  }

  delta::DataFiles DataOf(const Json& metadata) const {
    try {
      return {log_, metadata};
    } catch (const std::exception& error) {
      Fail(ErrorKind::kRefused, "{}: {}", name_, error.what());
    }
  }

  delta::Snapshot Readable(std::optional<int64_t> version) const {
    delta::Snapshot read = version ? log_.At(*version) : snapshot();
    delta::CheckReadable(read, name_);
    return read;
  }

  void RefreshFor(const Manifest& load) {
    log_.Refresh();
    if (!log_.latest() || table_id() != load.table_id)
      Fail(ErrorKind::kRetry, "{} was dropped during the load. Run again to load it afresh", name_);
  }

  Names IndexedColumns(const WriteRule& rule) const {
    Names names = log_.latest() ? delta::ClusteringColumns(snapshot()) : rule.cluster_by.value_or(Names());
    names.insert(names.end(), rule.key.begin(), rule.key.end());
    return names;
  }

  // The protocol that these columns call for, or null if the table's will do.
  Json UpgradeFor(const arrow::FieldVector& columns) const {
    return HasTimestampNtz(*arrow::struct_(columns)) ? delta::WithTimestampNtz(snapshot().protocol) : Json();
  }

  static Json NoteOf(const Manifest& load, const Counts& counts) {
    return {{"load", load.number}, {"load_id", load.load_id}, {"counts", counts.ToJson()}};
  }

  // Repeats `attempt`, which gives nothing after a conflict, until this run or another has ended the load.
  Outcome Settle(const Manifest& load, const std::function<std::optional<Outcome>()>& attempt) {
    Backoff backoff(40, std::chrono::milliseconds(10), std::chrono::seconds(2));
    do {
      RefreshFor(load);
      if (snapshot().TransactionVersion(app_id()) >= load.number) return ReadBack(load);
      if (const std::optional<Outcome> outcome = attempt()) {
        delta::CheckpointIfDue(log_, outcome->version.value());
        return *outcome;
      }
    } while (backoff.Wait());
    Fail(ErrorKind::kRetry, "{}: other writers kept changing the table. Run again", name_);
  }

  Outcome ReadBack(const Manifest& load) {
    log_.store().Sync(log_.log_folder());
    Outcome outcome{.abandoned = snapshot().TransactionVersion(abandoned_app_id()) == load.number};
    for (int64_t version = snapshot().version; version > 0; --version) {
      const std::optional<std::vector<Json>> actions = log_.ReadCommit(version);
      if (!actions) break;
      const Json info = delta::CommitInfoOf(*actions);
      const Json note = MemberOr(info, "lakeload", Json());
      if (MemberOr<int64_t>(note, "load", 0) != load.number) continue;
      outcome.counts = Counts::FromJson(note.at("counts"));
      outcome.abandoned = MemberOr<std::string>(info, "operation", "") == kAbandonOperation;
      outcome.version = version;
      return outcome;
    }
    Warn("{}: load {} has landed, but its counts went with the old log entries", name_, load.load_id);
    return outcome;
  }

  // Only a mapped column can be renamed or dropped.
  void CheckColumnsKept(const Manifest& load, const delta::FileLayout& layout) const {
    if (!layout.maps_columns() || load.table_version.value_or(snapshot().version) == snapshot().version) return;
    const std::string lost =
        layout.LostColumn(DataOf(log_.At(*load.table_version).metadata).layout(), load.columns->field_names());
    if (!lost.empty()) FailChangedColumn(lost);
  }

  [[noreturn]] void FailChangedColumn(const std::string& column) const {
    Fail(ErrorKind::kRefused, "{}: another writer has changed column {} since the load was staged", name_, column);
  }

  arrow::FieldVector ColumnsToAdd(const Manifest& load, const arrow::Schema& table) const {
    arrow::FieldVector added;
    for (const FieldPtr& field : load.columns->fields()) {
      const FieldPtr stored = FindField(table.fields(), field->name());
      if (!stored) added.push_back(field);
      if (stored && !stored->Equals(*field)) FailChangedColumn(field->name());
    }
    // A fold looks at each row itself.
    for (const FieldPtr& field : table.fields()) {
      const bool needs_values = !field->nullable() && !load.files.empty() && !load.rule.fold;
      if (needs_values && !FindField(load.columns->fields(), field->name())) FailChangedColumn(field->name());
    }
    return added;
  }

  std::optional<Outcome> TryToApply(const Manifest& load, const std::optional<Replacement>& replacement) {
    CheckWritable(load.purge ? WriteRule{.mode = Mode::kUpsert} : load.rule, *load.columns);
    if (replacement) CheckReplaceable(*replacement);
    const delta::DataFiles present = DataOf(snapshot().metadata);
    CheckColumnsKept(load, present.layout());
    const arrow::FieldVector added = ColumnsToAdd(load, *present.schema());
    const Json metadata = MetadataWith(added);
    const delta::DataFiles data = DataOf(metadata);

    // An append has no need of the files that are there.
    const bool reads_table = load.rule.mode != Mode::kAppend || replacement || load.purge;
    const delta::Files before = reads_table ? snapshot().LiveFiles() : delta::Files();
    LoadEdit work(data, hidden_folder(), load, replacement, before,
                  {.memory_bytes = memory_bytes_,
                   .marks_rows = TakesDeletionVectors(snapshot()),
                   .indexed = IndexedColumns(load.rule)});
    const delta::Files& after = work.edit().Finish();
    Counts counts = work.counts();
    if (load.replay) {
      const int64_t live = CountLiveRows(present, before, Liveness(replacement->landed.back(), load));
      counts.purged =
          std::max<int64_t>(live - CountLiveRows(data, after, Liveness(load, replacement->landed.back())), 0);
    } else if (replacement && !load.rule.fold) {
      counts.purged = std::max<int64_t>(data.CountRows(before) + counts.inserted - data.CountRows(after), 0);
    }
    if (!counts.Balances()) Fail(ErrorKind::kInternal, "{}: the counts do not balance ({})", name_, counts.ToString());

    const Mode mode = load.replay ? Mode::kOverwrite : load.rule.mode;
    delta::Transaction transaction{.operation = mode == Mode::kAppend || mode == Mode::kOverwrite ? "WRITE" : "MERGE",
                                   .parameters = mode == Mode::kAppend      ? Json{{"mode", "Append"}}
                                                 : mode == Mode::kOverwrite ? Json{{"mode", "Overwrite"}}
                                                                            : Json{{"key", Join(load.rule.key, ",")}},
                                   .note = NoteOf(load, counts),
                                   .read_table = reads_table,
                                   .protocol = UpgradeFor(added),
                                   .metadata = added.empty() ? Json() : metadata,
                                   .app_versions = {{app_id(), load.number}},
                                   .removed = FilesNotIn(before, after),
                                   .added = FilesNotIn(after, before)};
    // Readers work out the changes themselves where whole files come and go.
    if (snapshot().IsEnabled("delta.enableChangeDataFeed") && !transaction.removed.empty() &&
        load.rule.mode != Mode::kOverwrite) {
      const MergeJob job{data,         load.rule, data.schema(), data.schema(), transaction.added, transaction.removed,
                         memory_bytes_};
      transaction.change_files = WriteChangeFeed(job, RowIdentity(load.rule), work.drafts());
      transaction.changes_data = !transaction.change_files.empty();
    }
    if (!work.CommitHidden()) return std::nullopt;
    const bool changes_table = !(transaction.removed.empty() && transaction.added.empty() && added.empty());
    if (!changes_table && IsCaptured(load)) return Outcome{.counts = counts, .version = snapshot().version};
    const std::optional<int64_t> version = work.drafts().Commit(snapshot().version, transaction);
    if (version && !load.replay) NoteCopying(name_, work.edit().copied_rows(), counts);
    if (version && !transaction.protocol.is_null()) {
      Warn("{} now lists the Delta feature timestampNtz, which readers from before 2023 lack", name_);
    }
    return version.transform([&](int64_t at) { return Outcome{.counts = counts, .version = at}; });
  }

  delta::Log log_;
  std::string name_;
  int64_t memory_bytes_;
  mutable std::string id_in_log_;  // The one for which `table_id_` was found.
  mutable std::string table_id_;
};

}  // namespace

std::unique_ptr<Table> OpenLakeTable(Store& store, std::string folder, std::string name, int64_t memory_bytes) {
  return std::make_unique<LakeTable>(store, std::move(folder), std::move(name), memory_bytes);
}

}  // namespace lakeload
