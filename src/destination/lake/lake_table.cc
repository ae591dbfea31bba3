#include "destination/lake/lake_table.h"

#include <set>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "columnar/row_encoding.h"
#include "delta/checkpoint.h"
#include "delta/commit.h"
#include "delta/features.h"
#include "destination/lake/file_skipping.h"
#include "destination/lake/hidden_table.h"
#include "destination/lake/purge.h"
#include "destination/lake/replacement.h"
#include "destination/lake/table_edit.h"

namespace lakeload {
namespace {

constexpr const char* kMadeByProperty = "lakeload.created";
constexpr const char* kAbandonOperation = "ABANDON LOAD";

delta::Change ChangeOf(const WriteRule& rule) {
  if (rule.merges()) return delta::Change::kMerge;
  return rule.mode == Mode::kOverwrite ? delta::Change::kReplaceFiles : delta::Change::kAppend;
}

delta::Files FilesNotIn(const delta::Files& files, const delta::Files& others) {
  std::set<std::string> paths;
  for (const delta::AddFile& file : others) paths.insert(file.path());
  delta::Files rest;
  std::ranges::copy_if(files, std::back_inserter(rest),
                       [&](const delta::AddFile& file) { return !paths.contains(file.path()); });
  return rest;
}

// Such loads come round by the clock, so one that changes nothing makes no version. To apply it again, however late,
// is harmless: either the table is still the same, or a later load has recorded its own number.
bool IsCaptured(const Manifest& load) {
  return load.checkpoint && load.checkpoint->source.starts_with(kCapturePrefix) && !load.load_id_is_explicit;
}

// An earlier load as a replacement applies it again. What it hides then belongs to the replacement.
Manifest AsPartOf(const Manifest& replacement, Manifest step) {
  step.number = replacement.number;
  step.fold_state.void_loads = replacement.fold_state.void_loads;
  return step;
}

class LakeTable : public Table {
 public:
  LakeTable(Store& store, std::string folder, std::string name, int64_t memory_bytes)
      : log_(store, std::move(folder)), name_(std::move(name)), memory_bytes_(memory_bytes) {}

  std::optional<TableState> Refresh() override {
    log_.Refresh();
    if (!log_.latest()) return std::nullopt;
    return TableState{.id = snapshot().id(),
                      .schema = SchemaOf(snapshot()),
                      .version = snapshot().version,
                      .last_applied = snapshot().TransactionVersion(app_id()),
                      .made_by_lakeload = snapshot().IsEnabled(kMadeByProperty)};
  }

  bool MayHaveRows() override { return !snapshot().files.empty(); }

  PurgeOutlook Foresee(const VersionPurge& purge) override {
    const delta::Snapshot table = Readable(std::nullopt);
    const SchemaPtr schema = SchemaOf(table);
    std::atomic<int64_t> live = 0;
    int64_t taken = 0;
    for (const delta::AddFile& file : table.LiveFiles()) taken += FindPurged(log_, file, *schema, purge, live).Count();
    return {taken, live - taken};
  }

  void CheckWritable(const WriteRule& rule, const arrow::Schema& columns) override {
    if (!log_.latest()) return;
    delta::CheckWritable(snapshot(), name_, ChangeOf(rule), columns);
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
    if (!swaps_files) CheckRebuildable(log_, app_id(), replacement);
  }

  void Create(const arrow::Schema& schema, const WriteRule& /*rule*/) override {
    delta::Commit(log_, -1,
                  {.operation = "CREATE TABLE",
                   .protocol = delta::ProtocolFor(schema),
                   .metadata = delta::NewMetadata(schema, {{kMadeByProperty, "true"}})});
  }

  LedgerPlace ledger_place() override {
    return {log_.store(), std::format("{}/_lakeload/{}", log_.folder(), PercentEncode(snapshot().id()))};
  }

  std::unique_ptr<Stager> NewStager(const std::string& /*load_id*/, const WriteRule& rule) override {
    return NewDataFiles(log_, rule.key, /*is_staging=*/true);
  }

  std::shared_ptr<arrow::io::RandomAccessFile> OpenStaged(const StagedFile& file) override {
    return log_.store().Open(log_.folder() + "/" + file.path);
  }

  void FindRows(const BatchPtr& keys, const SchemaPtr& columns,
                const std::function<void(const BatchPtr&)>& take) override {
    const delta::Files files = snapshot().LiveFiles();
    std::vector<Json> statistics;
    for (const delta::AddFile& file : files) statistics.push_back(file.Statistics());
    FileSkipper skipper(statistics, *keys->schema()->field(0));
    for (int64_t row = 0; row < keys->num_rows(); ++row)
      skipper.See(EncodedRow(std::span(keys->columns()).first(1), row));
    std::vector<bool> may_match(files.size(), true);
    skipper.RuleOut(may_match);
    for (size_t file = 0; file < files.size(); ++file) {
      if (may_match[file]) ReadFile(files[file], columns, take);
    }
  }

  void ReadColumns(const SchemaPtr& columns, const std::function<void(const BatchPtr&)>& take) override {
    const delta::Snapshot read = Readable(std::nullopt);
    for (const delta::AddFile& file : read.LiveFiles()) ReadFile(file, columns, take);
  }

  Outcome Apply(const Manifest& load, const std::optional<Replacement>& replacement) override {
    return Settle(load, [&] { return TryToApply(load, replacement); });
  }

  Outcome Abandon(const Manifest& load) override {
    return Settle(load, [&]() -> std::optional<Outcome> {
      delta::CheckWritable(snapshot(), name_, delta::Change::kNone, *load.columns);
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
    const SchemaPtr schema = SchemaOf(read);
    take(Unwrap(arrow::RecordBatch::MakeEmpty(schema)));
    int64_t rows_left = limit.value_or(std::numeric_limits<int64_t>::max());
    for (const delta::AddFile& file : read.LiveFiles()) {
      if (rows_left <= 0) return;
      ParquetReader reader = log_.OpenData(file);
      reader.ReadAs(schema);
      for (BatchPtr batch; rows_left > 0 && (batch = reader.Next()); rows_left -= batch->num_rows())
        take(batch->Slice(0, rows_left));
    }
  }

  void Maintain(const Upkeep&, UpkeepReport&) override { Fail(ErrorKind::kInternal, "this part is not built yet"); }

  int64_t CountRows(std::optional<int64_t> version) override { return log_.CountRows(Readable(version).LiveFiles()); }

 private:
  const delta::Snapshot& snapshot() const { return log_.latest().value(); }

  // With the table's id in them, a clone's records are not taken for its own.
  std::string app_id() const { return "lakeload:" + snapshot().id(); }
  std::string abandoned_app_id() const { return app_id() + ":abandoned"; }

  SchemaPtr SchemaOf(const delta::Snapshot& version) const {
    try {
      return SchemaFromJson(version.SchemaJson());
    } catch (const std::exception& error) {
      Fail(ErrorKind::kRefused, "{}: {}", name_, error.what());
    }
  }

  delta::Snapshot Readable(std::optional<int64_t> version) const {
    delta::Snapshot read = version ? log_.At(*version) : snapshot();
    delta::CheckReadable(read, name_);
    return read;
  }

  void ReadFile(const delta::AddFile& file, const SchemaPtr& columns,
                const std::function<void(const BatchPtr&)>& take) {
    ParquetReader reader = log_.OpenData(file);
    reader.ReadAs(columns);
    while (const BatchPtr batch = reader.Next()) take(batch);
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
      log_.Refresh();
      if (!log_.latest() || snapshot().id() != load.table_id) {
        Fail(ErrorKind::kRetry, "{} was dropped during the load. Run again to load it afresh", name_);
      }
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
      const Json note = MemberOr(MemberOr(actions->front(), "commitInfo", Json()), "lakeload", Json());
      if (MemberOr<int64_t>(note, "load", 0) != load.number) continue;
      outcome.counts = Counts::FromJson(note.at("counts"));
      outcome.abandoned = actions->front()["commitInfo"].value("operation", "") == kAbandonOperation;
      outcome.version = version;
      return outcome;
    }
    Warn("{}: load {} has landed, but its counts went with the old log entries", name_, load.load_id);
    return outcome;
  }

  arrow::FieldVector ColumnsToAdd(const Manifest& load, const arrow::Schema& table) const {
    arrow::FieldVector added;
    for (const FieldPtr& field : load.columns->fields()) {
      const FieldPtr stored = FindField(table.fields(), field->name());
      if (!stored) added.push_back(field);
      if (stored && !stored->Equals(*field)) {
        Fail(ErrorKind::kRefused, "{}: another writer has changed column {} since the load was staged", name_,
             field->name());
      }
    }
    return added;
  }

  std::optional<Outcome> TryToApply(const Manifest& load, const std::optional<Replacement>& replacement) {
    CheckWritable(load.purge ? WriteRule{.mode = Mode::kUpsert} : load.rule, *load.columns);
    if (replacement) CheckReplaceable(*replacement);
    const SchemaPtr stored_schema = SchemaOf(snapshot());
    const arrow::FieldVector added = ColumnsToAdd(load, *stored_schema);
    arrow::FieldVector fields = stored_schema->fields();
    fields.insert(fields.end(), added.begin(), added.end());

    // An append has no need of the files that are there.
    const bool reads_table = load.rule.mode != Mode::kAppend || replacement || load.purge;
    const delta::Files before = reads_table ? snapshot().LiveFiles() : delta::Files();
    const Rebuild rebuild = replacement ? PlanRebuild(log_, *replacement) : Rebuild{before, {&load}};
    std::optional<HiddenTable> hidden;
    if (load.rule.fold && load.rule.fold->has_hidden) hidden.emplace(log_, ledger_place().folder + "/hidden", load);
    TableEdit edit(log_, arrow::schema(fields), rebuild.start, hidden ? &*hidden : nullptr, memory_bytes_);
    Counts counts;
    for (const Manifest* step : rebuild.loads) {
      const Counts step_counts = edit.Apply(step->number == load.number ? load : AsPartOf(load, *step));
      if (step->number == load.number) counts = step_counts;
    }
    if (load.purge) counts.purged += edit.Purge(load);
    if (replacement && !load.rule.fold) {
      counts.purged = std::max<int64_t>(log_.CountRows(before) + counts.inserted - log_.CountRows(edit.files()), 0);
    }
    if (!counts.Balances()) Fail(ErrorKind::kInternal, "{}: the counts do not balance ({})", name_, counts.ToString());

    const delta::Transaction transaction{
        .operation = load.rule.merges() ? "MERGE" : "WRITE",
        .parameters = load.rule.merges() ? Json{{"key", Join(load.rule.key, ",")}}
                                         : Json{{"mode", load.rule.mode == Mode::kAppend ? "Append" : "Overwrite"}},
        .note = NoteOf(load, counts),
        .read_table = reads_table,
        .protocol = UpgradeFor(added),
        .metadata = added.empty() ? Json() : delta::WithColumns(snapshot(), added),
        .app_versions = {{app_id(), load.number}},
        .removed = FilesNotIn(before, edit.files()),
        .added = FilesNotIn(edit.files(), before)};
    if (hidden && !hidden->Commit()) return std::nullopt;
    const bool changes_table = !(transaction.removed.empty() && transaction.added.empty() && added.empty());
    if (!changes_table && IsCaptured(load)) return Outcome{.counts = counts, .version = snapshot().version};
    edit.SetKept(true);
    const std::optional<int64_t> version = delta::Commit(log_, snapshot().version, transaction);
    edit.SetKept(version.has_value());
    if (version && !transaction.protocol.is_null()) {
      Warn("{} now lists the Delta feature timestampNtz, which readers from before 2023 lack", name_);
    }
    return version.transform([&](int64_t at) { return Outcome{.counts = counts, .version = at}; });
  }

  delta::Log log_;
  std::string name_;
  int64_t memory_bytes_;
};

}  // namespace

std::unique_ptr<Table> OpenLakeTable(Store& store, std::string folder, std::string name, int64_t memory_bytes) {
  return std::make_unique<LakeTable>(store, std::move(folder), std::move(name), memory_bytes);
}

}  // namespace lakeload
