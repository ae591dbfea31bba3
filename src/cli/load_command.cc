#include "cli/load_command.h"

#include "base/json.h"
#include "base/log.h"
#include "cli/progress_line.h"
#include "cli/show_command.h"
#include "cli/singer_log.h"
#include "pipeline/load_sources.h"
#include "pipeline/scheduler.h"

namespace lakeload {
namespace {

std::string ReportAsJson(const LoadReport& report) {
  Json json = {{"load_id", report.load_id.empty() ? Json() : Json(report.load_id)}, {"tables", Json::array()}};
  for (const TableReport& table : report.tables) {
    const bool failed = table.status == LoadStatus::kFailed;
    Json entry = {{"table", table.table.ToString()},
                  {"status", kLoadStatusNames[std::to_underlying(table.status)]},
                  {"error", failed ? Json(table.detail) : Json()}};
    entry.update(table.counts.ToJson());
    entry["version"] = JsonOrNull(table.version);
    entry["note"] = failed || table.detail.empty() ? Json() : Json(table.detail);
    if (!table.sql.empty()) entry["sql"] = table.sql;
    json["tables"].push_back(std::move(entry));
  }
  json["error"] = report.error ? Json(report.error->what()) : Json();
  // The state is spliced in as text, which keeps every digit of its numbers.
  const bool has_state = report.checkpoint && !report.checkpoint->value.empty();
  std::string line = Dump(json);
  return line.insert(line.size() - 1, ",\"state\":" + (has_state ? report.checkpoint->value : "null")) + "\n";
}

std::string Summarize(const TableReport& table) {
  const std::string name = table.table.ToString();
  if (table.status == LoadStatus::kSkipped) return std::format("{}: skipped: {}", name, table.detail);
  if (table.status == LoadStatus::kPlanned) return std::format("{}: {}", name, table.detail);
  if (!table.exists) return std::format("{}: not created, as there are no rows to take its types from", name);
  return std::format("{}: {}{}", name, table.counts.ToString(),
                     table.version ? std::format(" (version {})", *table.version) : "");
}

// `prints_sql` keeps stdout for statements that can be pasted.
void PrintReport(const LoadReport& report, bool show, bool prints_sql, Destination& destination) {
  // What reads a Singer target's stdout takes each line of it for the state.
  const bool state_only = report.source_expects_checkpoints && !show;
  for (const TableReport& table : report.tables) {
    if (table.status == LoadStatus::kFailed) continue;
    if (state_only || prints_sql) {
      LogLine(Summarize(table));
    } else {
      PrintResult(Summarize(table) + "\n");
    }
    for (const std::string& statement : table.sql)
      PrintResult(statement + (statement.starts_with("--") ? "\n\n" : ";\n\n"));
    if (show && table.exists) {
      RunShow({.table = table.table.ToString(), .limit = 10}, destination);
      PrintResult("\n");
    }
  }
  if (report.checkpoint && !report.checkpoint->value.empty()) PrintResult(report.checkpoint->value + "\n");
}

}  // namespace

void PrintFailureAsJson(const Error& error) { PrintResult(ReportAsJson({.error = error})); }

int RunLoad(const LoadRequest& request, const std::function<Pipeline()>& read_pipeline,
            const StoreWrapper& wrap_store) {
  bool failure_is_reported = false;
  try {
    if (request.json && request.show) Fail(ErrorKind::kUsage, "--json and --show both want stdout. Choose one");
    const Pipeline pipeline = read_pipeline();
    const Options& options = pipeline.options;
    const std::unique_ptr<Destination> destination = OpenDestination(options, wrap_store);
    Progress progress;
    const ProgressLine line(progress);
    const auto print = [&](const LoadReport& report) {
      failure_is_reported = report.error.has_value();
      if (options.singer.is_target) std::ranges::for_each(report.tables, LogSingerMetrics);
      if (request.json) return PrintResult(ReportAsJson(report));
      PrintReport(report, request.show, options.run.dry_run && destination->speaks_sql(), *destination);
    };
    if (pipeline.is_from_file || pipeline.sources.front().is_database())
      return RunTasks(pipeline, *destination, wrap_store, progress, print);
    LoadSources(pipeline.sources.front().sources, *destination, options, progress, print);
    return 0;
  } catch (const std::exception& failure) {
    if (request.json && !failure_is_reported) PrintFailureAsJson(Error::From(failure));
    throw;
  }
}

}  // namespace lakeload
