#include "ops/replay.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/clock.h"
#include "base/ids.h"
#include "base/log.h"
#include "base/time_text.h"
#include "columnar/parquet_reader.h"
#include "load/attachment.h"
#include "load/checkpoint_edit.h"
#include "load/column_text.h"
#include "load/lineage.h"
#include "source/capture/bookmark.h"

namespace lakeload::ops {
namespace {

constexpr int kReplaySealAttempts = 100;
constexpr size_t kLoadsListed = 10;

// The index has only the ids that were given.
const Manifest* FindLoad(Ledger& ledger, const std::string& id) {
  static const re2::RE2 generated(R"((\d{8}T\d{6}Z|replay|state)-[0-9a-f]{8})");
  if (const Manifest* given = ledger.WithLoadId(id)) return given;
  const Manifest* load = re2::RE2::FullMatch(id, generated) ? ledger.Latest() : nullptr;
  while (load != nullptr && load->load_id != id) load = ledger.LandedBefore(load->number);
  return load;
}

const Manifest& RequireLoad(const TrackedTable& table, const std::string& id) {
  Ledger& ledger = *table.ledger();
  if (const Manifest* found = FindLoad(ledger, id)) return *found;
  Names recent;
  for (const Manifest* load = ledger.Latest(); load != nullptr && recent.size() < kLoadsListed;
       load = ledger.LandedBefore(load->number)) {
    recent.push_back(std::format("\n  {}  {}Z  {}", load->load_id, FormatDateTime(load->sealed_at_ms * 1000, 0),
                                 load->replay ? load->context.note : Counted(load->rows, "row")));
  }
  Fail(ErrorKind::kUsage, "no load with the id \"{}\" has landed in {}. {}{}", Excerpt(id), table.name().ToString(),
       recent.empty() ? "It has had none, so there is nothing to replay" : "Name one of its loads; the latest are:",
       Join(recent, ""));
}

Names TableSpellings(const TrackedTable& table, std::string_view option, const Names& columns) {
  const arrow::Schema& schema = *table.state()->schema;
  Names names;
  for (const std::string& column : columns) {
    FieldPtr field = FindField(schema.fields(), column);
    if (!field) field = FindField(schema.fields(), Conform(column));
    if (!field) {
      Fail(ErrorKind::kUsage, "{} names the column \"{}\", which {} does not have. It has: {}", option, Excerpt(column),
           table.name().ToString(), Join(schema.field_names()));
    }
    if (!std::ranges::contains(names, field->name())) names.push_back(field->name());
  }
  return names;
}

Replay ReplayOf(const TrackedTable& table, const ReplayRequest& request, const TableOptions& asked) {
  Ledger& ledger = *table.ledger();
  Replay replay{.from = PlaceOf(ledger, RequireLoad(table, request.from)),
                .corrections = {.mode = asked.mode,
                                .deletes = asked.changes.deletes,
                                .tracked = TableSpellings(table, "--track", asked.changes.tracked),
                                .untracked = TableSpellings(table, "--untracked", asked.changes.untracked)}};
  if (asked.key) replay.corrections.key = TableSpellings(table, "--key", *asked.key);
  if (asked.order_by) replay.corrections.order_by = TableSpellings(table, "--order-by", *asked.order_by);
  std::set<int64_t> left_out;
  for (const std::string& id : request.skipped) {
    const Manifest& load = RequireLoad(table, id);
    if (load.replay) {
      Fail(ErrorKind::kUsage,
           "{}: {} is a replay, which cannot be left out. Replay with the earlier options, or bring back what it left "
           "out by loading that with --force",
           table.name().ToString(), id);
    }
    if (PlaceOf(ledger, load) < replay.from) {
      Fail(ErrorKind::kUsage, "{}: load {} came before load {}, so it would not be undone. Give --from {}",
           table.name().ToString(), id, request.from, id);
    }
    left_out.insert(load.number);
  }
  replay.left_out = {left_out.begin(), left_out.end()};
  return replay;
}

// Such as "replay from n1 without n2, with --key id".
std::string DescribeReplay(const ReplayRequest& request, const Corrections& given) {
  Names options;
  if (given.mode) options.push_back("--mode " + ModeName(*given.mode));
  if (given.key) options.push_back("--key " + Join(*given.key, ","));
  if (given.order_by) options.push_back("--order-by " + Join(*given.order_by, ","));
  if (given.deletes) options.push_back("--deletes " + kDeletesNames[std::to_underlying(*given.deletes)]);
  if (!given.tracked.empty()) options.push_back("--track " + Join(given.tracked, ","));
  if (!given.untracked.empty()) options.push_back("--untracked " + Join(given.untracked, ","));
  return std::format("replay from {}{}{}", request.from,
                     request.skipped.empty() ? "" : " without " + Join(request.skipped),
                     options.empty() ? "" : ", with " + Join(options, " "));
}

// Those that the table has are as it has them.
SchemaPtr ColumnsOfReplay(const TrackedTable& table, const Replacement& plan) {
  arrow::FieldVector fields;
  for (const Manifest& step : plan.loads) {
    for (const FieldPtr& field : step.columns->fields()) {
      if (FindField(fields, field->name())) continue;
      const FieldPtr stored = FindField(table.state()->schema->fields(), field->name());
      if (stored && TypeName(*stored->type()) != TypeName(*field->type())) {
        plan.Refuse(table.name().ToString(),
                    std::format("its column {} is {}, where load {} needs {}", field->name(), TypeName(*stored->type()),
                                step.load_id, TypeName(*field->type())));
      }
      fields.push_back(stored ? stored : field);
    }
  }
  return arrow::schema(std::move(fields));
}

// A file that is read in place has no statistics, and may spell the column otherwise.
bool HasNulls(Table& table, const StagedFile& file, const FieldPtr& column) {
  const Json statistics = Json::parse(file.statistics, nullptr, /*allow_exceptions=*/false);
  const Json count = MemberOr(MemberOr(statistics, "nullCount", Json()), column->name().c_str(), Json());
  if (count.is_number()) return count != 0;
  if (file.in_place) return false;
  ParquetReader reader(table.OpenStaged(file), file.path, ErrorKind::kCorrupt);
  reader.ReadAs(arrow::schema({column->WithNullable(true)}));
  while (const BatchPtr rows = reader.Next()) {
    if (rows->column(0)->null_count() > 0) return true;
  }
  return false;
}

// What a load would have refused as it read these rows under the corrected options.
void CheckCorrectedValues(const TrackedTable& table, const Replacement& plan) {
  for (const Manifest& step : plan.loads) {
    if (step.files.empty()) continue;
    const WriteRule& sealed = table.ledger()->Read(step.number).rule;
    const auto check = [&](std::string_view option, const Names& columns, const Names& before, const StagedFile& file) {
      for (const std::string& name : columns) {
        if (std::ranges::contains(before, name) || !HasNulls(table.table(), file, step.columns->GetFieldByName(name)))
          continue;
        Fail(ErrorKind::kRefused,
             "{}: {} cannot be applied to the kept changes of load {}, as some have no value for {}. Choose other "
             "columns, or leave that load out with --skip",
             table.name().ToString(), option, step.load_id, name);
      }
    };
    for (const StagedFile& file : step.files) {
      check("--order-by", step.rule.order_by, sealed.order_by, file);
      // A delete need have had no more than the old key.
      if (HasMarks(file.columns)) check("--key", step.rule.key, sealed.key, file);
    }
  }
}

void CheckCorrectedDeletes(const TrackedTable& table, const Manifest& load, const Replacement& plan) {
  const std::optional<Deletes> deletes = load.replay->corrections.deletes;
  if (!deletes) return;
  const std::string name = table.name().ToString();
  if (load.memory.changes.deletes != deletes)
    Fail(ErrorKind::kUsage, "{}: --deletes cannot be applied, as these loads took no deletes. Leave it out", name);
  if (deletes != Deletes::kSoft || load.memory.hides_unseen_deletes) return;
  for (const FieldPtr& field : table.state()->schema->fields()) {
    if (!field->nullable() && !load.rule.Identifies(field->name()) && !Liveness(load, load).IsDerived(field->name()))
      plan.Refuse(name, std::format("--deletes soft has no value for its NOT NULL column {}", field->name()));
  }
}

void WarnOfEarlierRows(const TrackedTable& table, const Manifest& load, const Replacement& plan) {
  const Manifest* before = table.ledger()->LandedBefore(plan.landed.front().number);
  const Names& key = plan.loads.front().rule.key;
  if (!load.replay->corrections.key || before == nullptr || plan.starts_empty()) return;
  const auto is_kept = [&](const std::string& name) { return std::ranges::contains(key, name); };
  if (!before->rule.key.empty() && std::ranges::all_of(before->rule.key, is_kept)) return;
  Warn("{}: the rows from before load {} are not merged by the new key, so the table may hold a key twice",
       table.name().ToString(), plan.landed.front().load_id);
}

// A capture drops the rows whose digests it has, so those must go with the rows that they spoke for. An append keeps
// them, as it would otherwise get its other rows twice.
std::vector<CheckpointEdit> DigestsToForget(const TrackedTable& table, const Manifest& load) {
  std::vector<CheckpointEdit> edits;
  for (const Manifest* captured : table.ledger()->WithCheckpoints()) {
    if (load.memory.mode == Mode::kAppend || !captured->checkpoint->source.starts_with(kCapturePrefix)) continue;
    capture::Bookmark bookmark = capture::Bookmark::Parse(captured->checkpoint->value);
    if (std::exchange(bookmark.has_digests, false)) edits.push_back({*captured->checkpoint, bookmark.Format()});
  }
  return edits;
}

class Replayer {
 public:
  Replayer(TrackedTable& table, const ReplayRequest& request, const Options& options)
      : table_(table), request_(request), options_(options) {}

  const std::string& id() const { return id_; }

  void Run(TableReport& report) {
    for (int attempt = 0; attempt < kReplaySealAttempts; ++attempt) {
      options_.run.dry_run ? table_.Look() : table_.Recover();
      if (!table_.state()) Fail(ErrorKind::kRetry, "{} was dropped during the replay", name());
      report.exists = true;
      report.version = table_.state()->version;
      if (TryToReplay(report)) return;
    }
    Fail(ErrorKind::kRetry, "{}: other runs kept sealing their loads first. Stop them, and run it again", name());
  }

 private:
  std::string name() const { return table_.name().ToString(); }

  // False if the ledger has moved.
  bool TryToReplay(TableReport& report) {
    Ledger& ledger = *table_.ledger();
    Replay replay = ReplayOf(table_, request_, options_.table);
    if (const Manifest* pending = ledger.Pending()) {
      report.status = LoadStatus::kPlanned;
      report.detail = std::format("load {} is sealed and would be finished first; only then can the replay be checked",
                                  pending->load_id);
      return true;
    }
    if (const Manifest& latest = *ledger.Latest(); latest.replay == replay) {
      report.status = LoadStatus::kSkipped;
      report.detail = std::format("the same replay was the table's latest load, {}", latest.load_id);
      report.number = latest.number;
      return true;
    }
    Manifest load = Draft(std::move(replay));
    const Replacement plan = Plan(load);
    if (options_.run.dry_run) {
      Describe(load, plan, report);
      return true;
    }
    // A manifest has room for one checkpoint, and a capture is none the worse for losing its digests early.
    const std::vector<CheckpointEdit> edits = DigestsToForget(table_, load);
    if (edits.size() > 1) {
      EditCheckpoint(table_, edits.back());
      return false;
    }
    if (!edits.empty()) load.checkpoint = {edits[0].before.source, edits[0].after};
    const Stopwatch committing;
    table_.table().BeforeSeal(load);
    if (!ledger.Seal(load)) return false;
    const Outcome outcome = table_.Land();
    if (load.checkpoint) {
      DeleteEarlierAttachments(table_.table().ledger_place(), load);
      Warn("{}: its capture loads only what has changed, so it may lag its source until that has run again", name());
    }
    report.status = LoadStatus::kLoaded;
    report.detail = load.context.note;
    report.counts = outcome.counts;
    report.version = outcome.version;
    report.commit_seconds = committing.seconds();
    report.number = load.number;
    return true;
  }

  Manifest Draft(Replay replay) const {
    const std::string note = DescribeReplay(request_, replay.corrections);
    return {.number = table_.ledger()->head() + 1,
            .table_id = table_.state()->id,
            .table_version = table_.state()->version,
            .attempt = NewUuid(),
            .load_id = id_,
            .sealed_at_ms = NowMillis(),
            .context = {.pipeline = options_.run.pipeline,
                        .audit_schema = options_.run.AuditSchema(),
                        .started_at_ms = started_at_ms_,
                        .note = note},
            .replay = std::move(replay)};
  }

  // Gives the draft what later loads inherit, and runs every check that could refuse it.
  Replacement Plan(Manifest& load) const {
    Ledger& ledger = *table_.ledger();
    Replacement plan = table_.ReplacementFor(load).value();
    const Manifest& last = plan.loads.back();
    load.rule = last.rule.ForNoRows();
    load.memory = last.memory;
    // The source goes on from its checkpoint, in the epoch that it has reached.
    load.memory.epoch = ledger.Latest()->memory.epoch;
    load.fold_state = InheritedFoldState(ledger, load);
    load.columns = ColumnsOfReplay(table_, plan);
    arrow::FieldVector added = load.columns->fields();
    std::erase_if(added, [&](const FieldPtr& field) {
      return FindField(table_.state()->schema->fields(), field->name()) != nullptr;
    });
    load.context.added_columns = DescribeColumns(added);
    CheckCorrectedDeletes(table_, load, plan);
    table_.table().CheckWritable({.mode = Mode::kOverwrite}, *load.columns);
    table_.table().CheckWritable(load.rule, *load.columns);
    table_.table().CheckReplaceable(plan);
    CheckCorrectedValues(table_, plan);
    WarnOfEarlierRows(table_, load, plan);
    return plan;
  }

  void Describe(const Manifest& load, const Replacement& plan, TableReport& report) const {
    const auto has_work = [](const Manifest& step) { return step.number != 0; };
    for (const Manifest& step : plan.loads) report.counts.read += step.rows;
    report.status = LoadStatus::kPlanned;
    report.detail =
        std::format("would {}: {} of {}, on the table as it was before load {}", load.context.note,
                    Counted(report.counts.read, "change"), Counted(std::ranges::count_if(plan.loads, has_work), "load"),
                    plan.starts_empty() ? plan.loads.front().load_id : plan.landed.front().load_id);
    report.sql = table_.table().Explain(load, plan, nullptr);
  }

  TrackedTable& table_;
  const ReplayRequest& request_;
  const Options& options_;
  const std::string id_ = "replay-" + NewUuid().substr(0, 8);
  const int64_t started_at_ms_ = NowMillis();
};

}  // namespace

LoadReport ReplayLoads(TrackedTable& table, const ReplayRequest& request, const Options& options) {
  Replayer replayer(table, request, options);
  LoadReport report{.load_id = replayer.id(), .tables = {{.table = table.name()}}};
  TableReport& own = report.tables.front();
  const CostMeter meter(own.cost);
  try {
    replayer.Run(own);
  } catch (const std::exception& failure) {
    report.error = Error::From(failure);
    own.status = LoadStatus::kFailed;
    own.detail = report.error->what();
  }
  return report;
}

}  // namespace lakeload::ops
