#include "cli/load_report.h"

#include "base/log.h"

namespace lakeload {
namespace {

std::string SummaryOf(const TableReport& table) {
  const std::string name = table.table.ToString();
  if (table.status == LoadStatus::kSkipped) return std::format("{}: skipped: {}", name, table.detail);
  if (table.status == LoadStatus::kPlanned) return std::format("{}: {}", name, table.detail);
  if (!table.exists) return std::format("{}: not created, as there are no rows to take its types from", name);
  return std::format("{}: {}{}{}", name, table.counts.ToString(),
                     table.version ? std::format(" (version {})", *table.version) : "",
                     table.detail.empty() ? "" : ": " + table.detail);
}

void LogAlerts(const LoadReport& report) {
  for (const TableReport& table : report.tables) {
    for (const Alert& alert : table.alerts)
      LogLine(NamedAlert(table, alert) + (alert.is_repeat ? " (when this load landed)" : ""), LogLevel::kError);
  }
}

}  // namespace

void PrintLoadReport(const LoadReport& report, bool json) {
  if (!json) return PrintSummaries(report, /*to_stderr=*/false, [](const TableReport&) {});
  // The state is spliced in as text, which keeps every digit of its numbers.
  const bool has_state = report.checkpoint && !report.checkpoint->value.empty();
  std::string line = Dump(ReportToJson(report));
  PrintResult(line.insert(line.size() - 1, ",\"state\":" + (has_state ? report.checkpoint->value : "null")) + "\n");
  LogAlerts(report);
}

void PrintSummaries(const LoadReport& report, bool to_stderr,
                    const std::function<void(const TableReport&)>& after_table) {
  for (const TableReport& table : report.tables) {
    if (table.status == LoadStatus::kFailed || table.table.name.empty()) continue;
    if (to_stderr) {
      LogLine(SummaryOf(table));
    } else {
      PrintResult(SummaryOf(table) + "\n");
    }
    for (const std::string& statement : table.sql)
      PrintResult(statement + (statement.starts_with("--") ? "\n\n" : ";\n\n"));
    after_table(table);
  }
  if (report.checkpoint && !report.checkpoint->value.empty()) PrintResult(report.checkpoint->value + "\n");
  LogAlerts(report);
}

}  // namespace lakeload
