#include "cli/maintain_command.h"

#include "base/error.h"
#include "base/log.h"
#include "cli/named_tables.h"
#include "ops/maintain.h"
#include "pipeline/open.h"

namespace lakeload {
namespace {

struct MaintainedTable {
  TableName name;
  UpkeepReport report;
  std::optional<Error> error;
};

// Nothing for a table that was only listed, and is someone else's.
std::optional<MaintainedTable> MaintainOne(const TableName& name, const MaintainRequest& request,
                                           Destination& destination) {
  MaintainedTable result{name};
  try {
    TrackedTable table(name, destination.OpenTable(name));
    table.Look();
    const bool is_ours = table.state() && (table.state()->made_by_lakeload || table.ledger()->head() > 0);
    if (request.tables.empty() && !is_ours) return std::nullopt;
    if (!table.state()) FailNoSuchTable(name, destination);
    ops::Maintain(table, request.upkeep, result.report);
  } catch (const std::exception& failure) {
    result.error = Error::From(failure);
    LogLine(MessageAbout(name, *result.error), LogLevel::kError);
  }
  return result;
}

std::string UpkeepSummary(const MaintainedTable& table, bool dry_run) {
  const UpkeepReport& report = table.report;
  Names parts;
  if (!report.sql.empty()) parts.push_back((dry_run ? "would send " : "sent ") + Join(report.sql, "; "));
  if (report.compacted_files > 0) {
    const std::string files = Counted(report.compacted_files, "file");
    parts.push_back(dry_run ? "would compact " + files
                            : std::format("compacted {} into {}", files, WithCommas(report.written_files)));
  }
  const char* deleted = dry_run ? "would delete" : "deleted";
  if (report.deleted_files > 0) {
    parts.push_back(std::format("{} {} ({})", deleted, Counted(report.deleted_files, "file"),
                                Counted(report.deleted_bytes, "byte")));
  }
  if (report.deleted_log_files > 0)
    parts.push_back(std::format("{} {}", deleted, Counted(report.deleted_log_files, "log file")));
  std::ranges::copy(report.notes, std::back_inserter(parts));
  if (table.error) parts.emplace_back("failed");
  return std::format("{}: {}\n", table.name.ToString(), parts.empty() ? "nothing to do" : Join(parts, "; "));
}

Json UpkeepJson(const MaintainedTable& table, bool dry_run) {
  const UpkeepReport& report = table.report;
  const char* status = dry_run ? "planned" : "maintained";
  return {{"table", table.name.ToString()},
          {"status", table.error ? "failed" : status},
          {"error", table.error ? Json(table.error->what()) : Json()},
          {"compacted_files", report.compacted_files},
          {"written_files", report.written_files},
          {"deleted_files", report.deleted_files},
          {"deleted_bytes", report.deleted_bytes},
          {"deleted_log_files", report.deleted_log_files},
          {"sql", report.sql},
          {"notes", report.notes}};
}

// Adds to `reports` as it goes.
int MaintainAll(const MaintainRequest& request, Destination& destination, Json& reports) {
  const Upkeep& upkeep = request.upkeep;
  if (upkeep.abandoned_ms.value_or(kWeekMillis) < kWeekMillis && !upkeep.force) {
    Fail(ErrorKind::kUsage,
         "an --abandoned-after of less than 7d could delete the files of a load that is still running. If no writer "
         "runs for that long, add --force");
  }
  int code = 0;
  for (const TableName& name : ChosenTables(request.tables, request.schema, destination)) {
    const std::optional<MaintainedTable> table = MaintainOne(name, request, destination);
    if (!table) continue;
    reports.push_back(UpkeepJson(*table, upkeep.dry_run));
    if (!request.json) PrintResult(UpkeepSummary(*table, upkeep.dry_run));
    if (table->error) code = GravestExitCode(code, *table->error);
  }
  if (reports.empty()) Info("lakeload has loaded no such table in {}. Name any other table", destination.Describe());
  return code;
}

}  // namespace

int RunMaintain(MaintainRequest request, Options options, const StoreWrapper& wrap_store) {
  request.upkeep.memory_bytes = options.run.memory_bytes;
  // Looking at a table must not make it a volume or a home.
  options.run.dry_run = true;
  Json result = {{"error", nullptr}, {"tables", Json::array()}};
  int code = 0;
  try {
    code = MaintainAll(request, *OpenDestination(options, wrap_store), result["tables"]);
  } catch (const std::exception& failure) {
    const Error error = Error::From(failure);
    LogLine(error.what(), LogLevel::kError);
    result["error"] = error.what();
    code = error.exit_code();
  }
  if (request.json) PrintResult(Dump(result) + "\n");
  return code;
}

}  // namespace lakeload
