#include "cli/status_command.h"

#include "base/error.h"
#include "base/log.h"
#include "base/threads.h"
#include "cli/named_tables.h"
#include "cli/status_formats.h"
#include "pipeline/open.h"

namespace lakeload {
namespace {

// Nothing for a table that was only listed, and has no ledger.
std::optional<ops::TableStatus> LookUpStatus(const TableName& name, bool is_named, Destination& destination,
                                             const Options& options) {
  try {
    TrackedTable table(name, destination.OpenTable(name));
    table.Look();
    if (!is_named && (!table.state() || table.ledger()->head() == 0)) return std::nullopt;
    if (!table.state()) FailNoSuchTable(name, destination);
    return ops::StatusOf(table, options.run.memory_bytes);
  } catch (const std::exception& failure) {
    const Error error = Error::From(failure);
    // A catalog lists tables that may not be read.
    if (!is_named && error.kind() == ErrorKind::kDenied) {
      Warn("{} is passed over: {}", name.ToString(), error.what());
      return std::nullopt;
    }
    LogLine(std::format("{}: {}", name.ToString(), error.what()), LogLevel::kError);
    return ops::TableStatus{.name = name, .error = error};
  }
}

std::vector<ops::TableStatus> LookUpStatuses(const StatusRequest& request, Destination& destination,
                                             const Options& options) {
  const std::vector<TableName> names = ChosenTables(request.tables, request.schema, destination);
  std::vector<std::optional<ops::TableStatus>> found(names.size());
  ParallelFor(names.size(), destination.commit_width(), [&](size_t index) {
    found[index] = LookUpStatus(names[index], !request.tables.empty(), destination, options);
  });
  std::vector<ops::TableStatus> tables;
  for (std::optional<ops::TableStatus>& table : found) {
    if (table) tables.push_back(*std::move(table));
  }
  return tables;
}

}  // namespace

int RunStatus(const StatusRequest& request, Options options, const StoreWrapper& wrap_store) {
  // Looking at a table must not make it a volume or a home.
  options.run.dry_run = true;
  std::unique_ptr<Destination> destination;
  std::vector<ops::TableStatus> tables;
  try {
    destination = OpenDestination(options, wrap_store);
    tables = LookUpStatuses(request, *destination, options);
  } catch (const std::exception& failure) {
    if (request.json) PrintResult(Dump({{"error", Error::From(failure).what()}, {"tables", Json::array()}}) + "\n");
    throw;
  }
  if (request.json) {
    Json result = {{"error", nullptr},
                   {"tables", tables | std::views::transform(StatusJson) | std::ranges::to<std::vector>()}};
    PrintResult(Dump(result) + "\n");
  } else if (request.prometheus) {
    PrintResult(StatusForPrometheus(tables, destination->Describe()));
  } else if (tables.empty()) {
    Info("lakeload has loaded no such table in {}", destination->Describe());
  } else {
    PrintStatusForPeople(tables);
  }
  int code = 0;
  for (const ops::TableStatus& table : tables) {
    if (table.error) code = GravestExitCode(code, *table.error);
  }
  return code;
}

}  // namespace lakeload
