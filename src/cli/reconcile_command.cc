#include "cli/reconcile_command.h"

#include "base/log.h"
#include "cli/named_tables.h"
#include "cli/progress_line.h"
#include "ops/reconcile.h"
#include "pipeline/databases.h"
#include "pipeline/load_sources.h"
#include "pipeline/tasks.h"
#include "source/file/file_source.h"
#include "transform/mapped_source.h"

namespace lakeload {
namespace {

using ops::Reconciliation;

const Names kVerdictNames = {"equal", "differs", "repaired", "skipped", "failed"};
constexpr std::array kFaultsAsListed = {ops::Fault::kMissing, ops::Fault::kExtra, ops::Fault::kDifferent,
                                        ops::Fault::kDuplicated};

Json ReconciliationAsJson(const Reconciliation& found) {
  Json json = {{"table", found.table.name.empty() ? Json() : Json(found.table.ToString())},
               {"status", kVerdictNames[std::to_underlying(found.status)]},
               {"error", found.error ? Json(found.error->what()) : Json()},
               {"compared", found.compared_rows ? "rows" : "keys"},
               {"source_rows", found.tally.source_rows},
               {"table_rows", found.tally.table_rows},
               {"changing", found.tally.newer}};
  Json examples = Json::object();
  for (const size_t fault : kFaultsAsListed | std::views::transform(std::to_underlying<ops::Fault>)) {
    json[ops::kFaultNames[fault]] = found.tally.faults[fault];
    if (!found.examples[fault].empty()) examples[ops::kFaultNames[fault]] = found.examples[fault];
  }
  json["examples"] = std::move(examples);
  json["repair"] = found.repair ? found.repair->counts.ToJson() : Json();
  if (found.repair) json["repair"]["version"] = JsonOrNull(found.repair->version);
  json["note"] = found.note.empty() ? Json() : Json(found.note);
  return json;
}

std::string ExampleAsText(const Json& values) {
  Names parts;
  for (const auto& [name, value] : values.items())
    parts.push_back(std::format("{}={}", name, value.is_null() ? "NULL" : Excerpt(value.get<std::string>())));
  return Join(parts, " ");
}

std::string ReconciliationAsText(const Reconciliation& found) {
  const ops::RowMatcher::Tally& tally = found.tally;
  std::string text = std::format("{}: {} by {}: {} in the source, {} in the table{}\n", found.table.ToString(),
                                 found.status == Reconciliation::Status::kEqual ? "equal" : "differs",
                                 found.compared_rows ? "rows" : "keys", Counted(tally.source_rows, "row"),
                                 WithCommas(tally.table_rows),
                                 tally.newer > 0 ? std::format(", {} changing", WithCommas(tally.newer)) : "");
  for (const size_t fault : kFaultsAsListed | std::views::transform(std::to_underlying<ops::Fault>)) {
    if (tally.faults[fault] == 0) continue;
    Names examples;
    for (const Json& values : found.examples[fault]) examples.push_back(ExampleAsText(values));
    if (tally.faults[fault] > std::ssize(examples)) examples.emplace_back("...");
    text += std::format("  {} {}: {}\n", WithCommas(tally.faults[fault]), ops::kFaultNames[fault], Join(examples));
  }
  if (const std::optional<TableReport>& repair = found.repair) {
    text += std::format("  repaired: {}{}\n", repair->counts.ToString(),
                        repair->version ? std::format(" (version {})", *repair->version) : "");
  }
  return found.note.empty() ? text : std::format("{}  not repaired: {}\n", text, found.note);
}

// What needs a person outranks what is worth retrying. Skipped tables count only if there are no others.
int ExitCodeOf(const std::vector<Reconciliation>& all) {
  using Status = Reconciliation::Status;
  int code = 0;
  for (const Reconciliation& found : all) {
    if (found.status == Status::kFailed && found.error->kind() != ErrorKind::kRetry) return found.error->exit_code();
    if (found.status == Status::kDiffers) code = 1;
    if (found.status == Status::kFailed && code == 0) code = found.error->exit_code();
  }
  const auto is_skipped = [](const Reconciliation& found) { return found.status == Status::kSkipped; };
  if (std::ranges::all_of(all, is_skipped)) Fail(ErrorKind::kUsage, "there is no table to compare");
  return code;
}

void FitToReconcile(Options& options) {
  const RunOptions& run = options.run;
  if (!run.load_id.empty() || run.full_refresh || run.replace_load || options.capture.uninstalls)
    Fail(ErrorKind::kUsage, "reconcile takes no --load-id, --full-refresh, --replace-load or --uninstall");
  options.run.follow = false;
}

class ReconcileRun {
 public:
  ReconcileRun(Destination& destination, ops::ReconcileOptions asked, ops::Reconciler::Reporter report)
      : destination_(destination), report_(report), reconciler_(destination, asked, progress_, std::move(report)) {}

  void Run(const SourceEntries& source) {
    std::vector<Task> tasks;
    Attempt(planner_.Unreached(source), [&] {
      if (IsKafka(source.sources)) ops::FailAsNotWhole("Kafka");
      tasks = planner_.Plan(source);
    });
    for (const Task& task : tasks) Attempt(task, [&] { RunTask(task); });
  }

 private:
  void Attempt(const Task& task, const std::function<void()>& work) {
    try {
      work();
    } catch (const std::exception&) {
      progress_.step = nullptr;
      for (const TableName& table : task.tables.empty() ? std::vector<TableName>(1) : task.tables) {
        Reconciliation found{.table = table};
        found.SetError(std::current_exception());
        report_(found);
      }
    }
  }

  void RunTask(const Task& task) {
    if (task.failure) throw Error(*task.failure);
    if (task.job) {
      const std::unique_ptr<capture::Database> database = OpenDatabase(task.job->url);
      return reconciler_.ReconcileJob(*task.job, *database,
                                      [&](LoadRunner& runner) { RunJob(*task.job, *database, runner); });
    }
    const std::vector<FileLoad> loads = FindLoads(task.sources, destination_, task.options);
    if (loads.size() != 1) ops::FailAsNotWhole("a series of load_id=... folders");
    reconciler_.ReconcileFiles(*WithMaps(OpenFileLoad(loads[0], task.options, progress_), task.options), task.options);
  }

  Destination& destination_;
  ops::Reconciler::Reporter report_;
  Progress progress_;
  ProgressLine line_{progress_};
  TaskPlanner planner_{destination_};
  ops::Reconciler reconciler_;
};

}  // namespace

int RunReconcile(ops::ReconcileOptions asked, bool json, const std::function<Pipeline()>& read_pipeline,
                 const StoreWrapper& wrap_store) {
  std::vector<Reconciliation> all;
  const auto report = [&](const Reconciliation& found) {
    all.push_back(found);
    if (found.error) {
      LogLine(MessageAbout(found.table, *found.error),
              found.status == Reconciliation::Status::kSkipped ? LogLevel::kWarning : LogLevel::kError);
    } else if (!json) {
      PrintResult(ReconciliationAsText(found));
    }
  };
  const auto print_json = [&](const Json& error) {
    const auto tables = all | std::views::transform(ReconciliationAsJson) | std::ranges::to<std::vector>();
    if (json) PrintResult(Dump({{"tables", tables}, {"error", error}}) + "\n");
  };
  int code = 0;
  try {
    Pipeline pipeline = read_pipeline();
    for (SourceEntries& source : pipeline.sources) std::ranges::for_each(source.entries, FitToReconcile);
    asked.fixes &= !pipeline.options.run.dry_run;
    pipeline.options.run.dry_run = !asked.fixes;
    const std::unique_ptr<Destination> destination = OpenDestination(pipeline.options, wrap_store);
    ReconcileRun run(*destination, asked, report);
    for (const SourceEntries& source : pipeline.sources) run.Run(source);
    code = ExitCodeOf(all);
  } catch (const std::exception& failure) {
    print_json(Error::From(failure).what());
    throw;
  }
  print_json(nullptr);
  return code;
}

}  // namespace lakeload
