#include "cli/load_command.h"

#include <algorithm>
#include <cstdlib>

#include "base/log.h"
#include "base/secrets.h"
#include "cli/load_report.h"
#include "cli/progress_line.h"
#include "cli/show_command.h"
#include "cli/singer_log.h"
#include "load/webhook.h"
#include "pipeline/load_sources.h"
#include "pipeline/scheduler.h"

namespace lakeload {
namespace {

// Files, a pipe or Kafka. Gives the exit code, or throws.
int LoadOneInput(const Names& sources, Destination& destination, const Options& options, Progress& progress,
                 const Loader::Reporter& print) {
  Accountant accountant(destination, options.run,
                        options.run.follow ? Accountant::Watch::kFollower : Accountant::Watch::kRun);
  bool failure_is_settled = false;
  try {
    LoadSources(sources, destination, options, progress, accountant, [&](LoadReport report) {
      failure_is_settled = report.error.has_value();
      if (report.error) accountant.Settle(report);
      print(report);
    });
  } catch (const std::exception& failure) {
    if (failure_is_settled) throw;
    LoadReport report{.load_id = options.run.load_id, .error = Error::From(failure)};
    if (destination.is_reachable()) {
      for (const TableName& table : TablesOfPaths(sources, destination, options))
        report.tables.push_back({.table = table, .detail = report.error->what()});
    }
    accountant.Settle(report);
    throw;
  }
  return accountant.has_alerts() ? kAlertExitCode : 0;
}

}  // namespace

void PrintFailureAsJson(const Error& error) { PrintLoadReport({.error = error}, /*json=*/true); }

int RunLoad(const LoadOutput& output, const std::function<Pipeline()>& read_pipeline, const StoreWrapper& wrap_store) {
  bool failure_is_reported = false;
  // Until the destination is open there is no accountant to call the webhook.
  std::optional<RunOptions> unaccounted = RunOptions{.pipeline = "lakeload"};
  if (const char* webhook = std::getenv("LAKELOAD_WEBHOOK")) RegisterSecret(unaccounted->webhook = webhook);
  try {
    if (output.json && output.show) Fail(ErrorKind::kUsage, "--json and --show both want stdout. Choose one");
    const Pipeline pipeline = read_pipeline();
    const Options& options = pipeline.options;
    unaccounted = options.run;
    const std::unique_ptr<Destination> destination = OpenDestination(options, wrap_store);
    unaccounted.reset();
    Progress progress;
    const ProgressLine line(progress);
    const auto show = [&](const TableReport& table) {
      if (!output.show || !table.exists) return;
      RunShow({.table = table.table.ToString(), .limit = 10}, *destination);
      PrintResult("\n");
    };
    const auto print = [&](const LoadReport& report) {
      failure_is_reported = report.error.has_value();
      if (options.singer.is_target) std::ranges::for_each(report.tables, LogSingerMetrics);
      if (output.json) return PrintLoadReport(report, /*json=*/true);
      // What reads a Singer target's stdout takes each line of it for the state, and a dry run's is SQL to be pasted.
      const bool is_state_only = report.source_expects_checkpoints && !output.show;
      PrintSummaries(report, is_state_only || (options.run.dry_run && destination->speaks_sql()), show);
    };
    if (pipeline.is_from_file || pipeline.sources.front().is_database())
      return RunTasks(pipeline, *destination, wrap_store, progress, print);
    return LoadOneInput(pipeline.sources.front().sources, *destination, options, progress, print);
  } catch (const std::exception& failure) {
    if (unaccounted && !unaccounted->webhook.empty() && !unaccounted->dry_run)
      PostToWebhook(*unaccounted, "", {.error = Error::From(failure)});
    if (output.json && !failure_is_reported) PrintFailureAsJson(Error::From(failure));
    throw;
  }
}

}  // namespace lakeload
