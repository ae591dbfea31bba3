#include "load/table_load.h"

#include "base/clock.h"
#include "base/ids.h"
#include "base/log.h"
#include "columnar/arrays.h"
#include "columnar/cast.h"
#include "columnar/value_text.h"
#include "load/attachment.h"
#include "load/column_text.h"
#include "load/lineage.h"

namespace lakeload {
namespace {

// Each lost race means that another run has landed a load, so this bounds only a crowd that never thins.
constexpr int kSealAttempts = 1000;

// A series of thousands of landed loads would otherwise list the log for each. Whatever does go on to be sealed is
// judged again then.
bool IsKnownToHaveLanded(const TrackedTable& table, const Options& options, const LoadId& id) {
  return id.is_explicit && !options.run.force && !options.run.replace_load && table.Pending() == nullptr &&
         table.WithLoadId(id.text) != nullptr;
}

TablePlan OpenAndPlan(TrackedTable& table, const Options& options, const LoadId& id, const StreamHeader& stream) {
  if (!IsKnownToHaveLanded(table, options, id)) options.run.dry_run ? table.Look() : table.Recover();
  return {table.name(), options, stream, table.state(), table.Remembered()};
}

}  // namespace

TableLoad::TableLoad(TrackedTable& table, const Options& options, LoadId id, const StreamHeader& stream,
                     Progress& progress)
    : table_(table),
      options_(options),
      id_(std::move(id)),
      stream_name_(stream.name),
      progress_(progress),
      offered_(stream.inputs),
      inputs_are_one_(stream.inputs_are_one),
      plan_(OpenAndPlan(table, options, id_, stream)),
      purge_(table, plan_, stream),
      delete_cap_(options.table.max_delete_percent),
      is_diffed_(stream.is_diffed) {
  judge_.emplace(table_, plan_.rule(), options_.run, id_, offered_, inputs_are_one_);
  StartFolding();
  if (stream.appends_events && plan_.rule().key.empty() && plan_.memory().mode == Mode::kAppend)
    event_rows_.emplace(!stream.ordering.empty());
}

void TableLoad::StartFolding() {
  if (plan_.rule().fold && !folding_) folding_.emplace(plan_, table_.Latest());
}

bool TableLoad::Wants(Input* input) {
  if (input == nullptr) return judge_->skip_reason().empty();
  if (const auto known = wanted_.find(input); known != wanted_.end()) return known->second;
  const std::string reason = judge_->FileSkipReason(*input);
  if (reason.empty()) {
    accepted_.push_back(input);
  } else {
    skip_reason_ = reason;
  }
  return wanted_[input] = reason.empty();
}

bool TableLoad::IsSkipped() const { return !judge_->skip_reason().empty() || (accepted_.empty() && !wanted_.empty()); }

Layout TableLoad::Declare(const std::vector<SourceColumn>& columns, const std::string& where, bool for_deletes) {
  // What is wrong with the table comes before what is wrong with the input.
  if (plan_.supplied().empty() && table_.state()) table_.table().CheckWritable(plan_.rule(), *table_.state()->schema);
  const size_t known = plan_.supplied().size();
  Layout layout = plan_.Declare(event_rows_ ? event_rows_->Widen(columns) : columns, where, for_deletes);
  if (plan_.supplied().size() > known) table_.table().CheckWritable(plan_.rule(), arrow::Schema(plan_.supplied()));
  return event_rows_ ? event_rows_->Narrow(std::move(layout)) : layout;
}

void TableLoad::Write(const ChangeBatch& changes) { WriteRows(event_rows_ ? event_rows_->RowsOf(changes) : changes); }

void TableLoad::WriteRows(const ChangeBatch& changes) {
  if (changes.deletes_have_values) {
    plan_.FoldMarkedDeletes();
    StartFolding();
  }
  RowFaults faults;
  const ChangeMarks marks = MarkChanges(changes, plan_, rejects_bad_rows() ? &faults : nullptr);
  if (!faults.empty()) {
    const ChangeBatch others = RejectRows(changes, faults);
    if (others.rows->num_rows() > 0) WriteRows(others);
    return;
  }
  purge_.NoteRows();
  // The load id comes before the shaping, as it may be part of the order.
  ChangeBatch stamped = changes;
  if (const std::string& name = plan_.rule().load_id_column; !name.empty()) {
    stamped.rows = Unwrap(changes.rows->AddColumn(changes.rows->num_columns(), FindField(plan_.supplied(), name),
                                                  LoadIdColumn(changes.rows->num_rows())));
  }
  const BatchPtr rows = folding_ ? folding_->Shape(stamped, marks, rows_) : stamped.rows;
  rows_ += rows->num_rows();
  progress_.rows += rows->num_rows();
  // Rows that are held back arrive last, so they must have positions.
  const bool may_hold_back = changes.former_keys && !plan_.rule().order_by.empty() && !options_.run.dry_run;
  Stage(may_hold_back ? moved_.HoldBack(rows, *changes.former_keys) : rows);
}

void TableLoad::Stage(const BatchPtr& rows) {
  if (options_.run.dry_run) {
    if (rows_ <= kRowsWrittenOut) dry_rows_.push_back(rows);
    return;
  }
  if (!stager_) stager_ = table_.table().NewStager(id_.text, plan_.rule());
  stager_->Write(rows);
}

ArrayPtr TableLoad::LoadIdColumn(int64_t rows) const {
  const ArrayPtr text = Repeated(arrow::StringScalar(id_.text), rows);
  return CastExactly(text, *FindField(plan_.supplied(), plan_.rule().load_id_column), {},
                     [&](int64_t) { return "the load id"; });
}

bool TableLoad::TakeInPlace(std::vector<PlacedFile> files) {
  const CostMeter meter(cost_);
  std::string obstacle = folding_ ? "each change must be looked at" : "";
  bool paths_are_new = true;
  for (PlacedFile& placed : files) {
    for (const FieldPtr& field : placed.landing->fields()) {
      const bool needs_values = !field->nullable() || std::ranges::contains(plan_.rule().order_by, field->name());
      if (needs_values && !std::ranges::contains(placed.null_free, field->name())) {
        obstacle = std::format("column {} of {} may hold NULLs", field->name(), placed.file.path);
      }
    }
    paths_are_new &= table_.FromPath(placed.file.path) == nullptr;
    if (plan_.rule().load_id_column.empty()) continue;
    placed.file.columns.push_back(plan_.rule().load_id_column);
    placed.file.in_place->constants.emplace_back(ValueText(*LoadIdColumn(1), 0));
  }
  // A replacement is no plain copy, so its paths may be known.
  paths_are_new |= judge_->replaces() != 0 && plan_.rule().landing_table.empty();
  if (obstacle.empty()) obstacle = table_.table().ObstacleToReading(files, plan_.rule(), paths_are_new);
  if (!obstacle.empty()) {
    Info("{}: the files are read through this machine, as {}", table_.name().ToString(), obstacle);
    return false;
  }
  for (PlacedFile& placed : files) {
    rows_ += placed.file.rows;
    progress_.rows += placed.file.rows;
    if (placed.file.rows > 0) files_.push_back(std::move(placed.file));
  }
  return true;
}

void TableLoad::Truncate(const TruncateEvent& event) {
  if (event_rows_) return WriteRows(event_rows_->RowOf(event));
  if (!folding_) {
    Fail(ErrorKind::kBadInput,
         "{}: this is a truncation, which an append cannot apply. Load {} with a key, in upsert or history mode",
         event.where, table_.name().ToString());
  }
  plan_.DeclareIdentity();
  folding_->Truncate(event, rows_);
}

void TableLoad::Purge(const std::string& column, int64_t version) {
  const CostMeter meter(cost_);
  purge_.Ask(column, version);
}

std::optional<std::string> TableLoad::StoredCheckpoint() const {
  return checkpoint_source_.empty() ? std::nullopt : table_.CheckpointOf(checkpoint_source_);
}

std::optional<std::string> TableLoad::Resume(const std::string& source) {
  checkpoint_source_ = source;
  return reached_ = resumed_from_ = StoredCheckpoint();
}

std::shared_ptr<arrow::io::RandomAccessFile> TableLoad::OpenAttachment() {
  const Manifest* load = table_.ledger() != nullptr ? table_.ledger()->WithCheckpointOf(checkpoint_source_) : nullptr;
  return load != nullptr ? OpenAttachmentOf(table_.table().ledger_place(), *load) : nullptr;
}

bool TableLoad::HasWork() const {
  if (IsSkipped() || (plan_.supplied().empty() && !table_.state())) return false;
  return rows() > 0 || !plan_.Added().empty() || !accepted_.empty() || id_.is_explicit ||
         plan_.rule().replaces_table() || !plan_.is_remembered() || truncates() || purge_.is_due() ||
         reached_ != resumed_from_;
}

void TableLoad::Prepare() {
  const CostMeter meter(cost_);
  CheckRejects();
  if (HasWork()) purge_.Prepare(options_.table.allow_empty);
  if (!HasWork() && truncates())
    Warn(
        "{} has no columns yet to be made with, so its truncation is not kept. Load it again after the table's first "
        "rows",
        table_.name().ToString());
  if (!HasWork()) return;
  plan_.DeclareIdentity();
  if (stager_) files_ = stager_->Finish();
  if (!moved_.empty()) {
    // An earlier load of this run may have made the table, or given it columns.
    table_.Look();
    for (const BatchPtr& rows : moved_.Release(MakeManifest(std::nullopt), table_.table(), table_.state())) Stage(rows);
    files_ = stager_->Finish();
  }
  if (judge_->replaces() != 0 && !plan_.rule().replaces_table()) {
    if (const WriteRule& old = table_.ledger()->Read(judge_->replaces()).rule; old.replaces_table()) {
      Warn(
          "{}: load {} replaced all of the table's rows and this one does not, so the rows that it removed come back. "
          "If they should not, replace it with --force {}",
          table_.name().ToString(), id_.text, old.purges_absent_keys ? "--full-refresh" : "--mode overwrite");
    }
  }
  CheckAgainstTable();
  if (plan_.rule().replaces_table() && table_.ledger() != nullptr) WarnOfOtherSources();
}

void TableLoad::CheckAgainstTable() {
  if (!table_.state()) return;
  table_.table().CheckWritable(plan_.rule(), arrow::Schema(plan_.supplied()));
  if (purge_.is_due()) table_.table().CheckWritable({.mode = Mode::kUpsert}, arrow::Schema(plan_.supplied()));
  const bool needs_leave = rows_ == 0 && !options_.table.allow_empty;
  const bool empties_table = needs_leave && plan_.rule().replaces_table() && table_.table().MayHaveRows();
  if (empties_table || (needs_leave && judge_->replaces() != 0)) {
    Fail(ErrorKind::kRefused,
         "{}: the input has no rows, so this would empty the {}. If that is meant, add --allow-empty",
         table_.name().ToString(), empties_table ? "table" : "load that it replaces");
  }
  if (judge_->replaces() != 0 && table_.Pending() == nullptr) {
    table_.table().CheckReplaceable(*table_.ReplacementFor(MakeManifest(std::nullopt)));
  }
  if (delete_cap_.is_set() && !options_.run.dry_run) delete_cap_.Check(table_, MakeManifest(std::nullopt));
}

// Asks again, now that other runs may have loaded the same input or changed the table.
void TableLoad::Rejudge() {
  judge_.emplace(table_, plan_.rule(), options_.run, id_, offered_, inputs_are_one_);
  const size_t staged_inputs = accepted_.size();
  const std::vector<Input*> inputs = std::exchange(accepted_, {});
  for (Input* input : inputs) {
    wanted_.erase(input);
    Wants(input);
  }
  if (IsSkipped()) return;
  if (accepted_.size() != staged_inputs || StoredCheckpoint() != resumed_from_ ||
      !plan_.Rebase(table_.state(), table_.Remembered())) {
    throw Overtaken(std::format("{} was changed by another run while this one read its input. Run it again",
                                table_.name().ToString()));
  }
}

Manifest TableLoad::MakeManifest(const std::optional<Checkpoint>& checkpoint) const {
  Manifest load{.number = table_.state() ? table_.ledger()->head() + 1 : 1,
                .table_id = table_.state() ? table_.state()->id : "",
                .table_version = table_.state().and_then([](const TableState& state) { return state.version; }),
                .attempt = NewUuid(),
                .load_id = id_.text,
                .load_id_is_explicit = id_.is_explicit,
                .load_id_was_known = table_.WithLoadId(id_.text) != nullptr,
                .sealed_at_ms = NowMillis(),
                .rule = plan_.rule(),
                .memory = plan_.memory(),
                .columns = arrow::schema(plan_.supplied()),
                .files = files_,
                .rows = rows_,
                .inputs = RecordsOf(judge_->judges_files() ? accepted_ : offered_),
                .checkpoint = reached_ ? Checkpoint{checkpoint_source_, *reached_} : checkpoint,
                .replaces = judge_->replaces(),
                .purge = purge_.due(),
                .context = {.pipeline = options_.run.pipeline,
                            .audit_schema = options_.run.AuditSchema(),
                            .started_at_ms = started_at_ms_,
                            .filtered = filtered_,
                            .rejected = rejected_.count(),
                            .added_columns = DescribeColumns(plan_.Added()),
                            .has_expectations = options_.table.expectations != Expectations()}};
  if (table_.state()) load.fold_state = InheritedFoldState(*table_.ledger(), load);
  if (folding_) folding_->Describe(load);
  return load;
}

// False if another run turns out to have landed the same load.
bool TableLoad::Seal(const std::optional<Checkpoint>& checkpoint) {
  const bool makes_table = !table_.state();
  if (makes_table) table_.table().Create(arrow::Schema(plan_.supplied()), plan_.rule());
  for (int attempt = 0; attempt < kSealAttempts; ++attempt) {
    table_.Recover();
    if (!table_.state())
      throw Overtaken(std::format("{} was dropped during the load. Run it again", table_.name().ToString()));
    Rejudge();
    if (IsSkipped()) return false;
    CheckAgainstTable();
    Manifest manifest = MakeManifest(checkpoint);
    if (makes_table) manifest.context.added_columns = DescribeColumns(plan_.supplied());
    table_.table().BeforeSeal(manifest);
    if (attachment_) StoreAttachment(table_.table().ledger_place(), manifest, *attachment_);
    rejected_.StoreFor(table_.ledger()->place(), manifest);
    if (stager_) stager_->SetKept(true);
    if (table_.ledger()->Seal(manifest)) return true;
    if (stager_) stager_->SetKept(false);
  }
  Fail(ErrorKind::kRetry, "{}: other runs kept sealing their loads first. Run it again", table_.name().ToString());
}

TableReport TableLoad::Commit(const std::optional<Checkpoint>& checkpoint) {
  const CostMeter meter(cost_);
  if (IsSkipped()) return ReportSkipped();
  if (options_.run.dry_run) {
    WarnOfRejects();
    return ReportPlan();
  }
  if (!HasWork()) {
    TableReport report = Report(LoadStatus::kLoaded, "");
    filtered_ = 0;
    return report;
  }
  const Stopwatch committing;
  const bool existed = table_.state().has_value();
  if (!Seal(checkpoint)) return ReportSkipped();

  const int64_t number = table_.ledger()->head();
  Outcome outcome = table_.Land();
  if (std::exchange(attachment_, nullptr))
    DeleteEarlierAttachments(table_.table().ledger_place(), table_.ledger()->Read(number));
  if (const arrow::FieldVector added = plan_.Added(); existed && !added.empty()) {
    Info("{}: added {} ({})", table_.name().ToString(), Counted(std::ssize(added), "column"),
         Join(DescribeColumns(added)));
  }
  if (const auto left_out = std::ssize(wanted_) - std::ssize(accepted_); left_out > 0) {
    Info("{}: skipped {} already loaded", table_.name().ToString(), Counted(left_out, "file"));
  }
  purge_.NoteLanded(outcome.counts);
  outcome.counts += LeftOut();
  WarnOfRejects();
  StartNextLoad();
  return {.table = table_.name(),
          .status = LoadStatus::kLoaded,
          .counts = outcome.counts,
          .exists = true,
          .version = outcome.version,
          .stream = stream_name_,
          .commit_seconds = committing.seconds(),
          .number = number,
          .cost = std::exchange(cost_, {})};
}

void TableLoad::StartNextLoad() {
  stager_.reset();
  files_.clear();
  rows_ = filtered_ = 0;
  rejected_ = {};
  started_at_ms_ = NowMillis();
  resumed_from_ = reached_;
  // Only a pipe has a next load, and its judge holds no manifest.
  if (offered_.empty()) table_.ledger()->Forget();
  if (folding_) folding_->StartNextLoad();
  plan_.MarkLanded();
  if (!plan_.rule().fold) folding_.reset();
}

}  // namespace lakeload
