#include "cli/state_command.h"

#include "base/log.h"
#include "base/secrets.h"
#include "cli/named_tables.h"
#include "ops/state.h"
#include "pipeline/databases.h"

namespace lakeload {
namespace {

std::string MemberLines(const Json& object, const std::string& indent) {
  std::string lines;
  for (const auto& [name, value] : object.items()) {
    if (value.is_object()) {
      if (!value.empty()) lines += std::format("{}{}:\n{}", indent, name, MemberLines(value, indent + "  "));
    } else {
      lines += std::format("{}{}: {}\n", indent, name, value.is_string() ? value.get<std::string>() : Dump(value));
    }
  }
  return lines;
}

Names DropState(const StateRequest& request, TrackedTable& table, const Options& options, Destination& destination) {
  Progress progress;
  Loader loader(destination, options, progress, [](const LoadReport&) {});
  return ops::DropCheckpoints(table, {request.source, request.leaves_source, OpenDatabase}, loader);
}

}  // namespace

void RunState(const StateRequest& request, Options options, const StoreWrapper& wrap_store) {
  if (request.action != "drop" && (!request.source.empty() || request.leaves_source))
    Fail(ErrorKind::kUsage, "--source and --leave-source are for `lakeload state drop`");
  if (!request.source.empty() && !IsDatabase(request.source))
    Fail(ErrorKind::kUsage, "--source takes the URL of a database, as `lakeload load` does");
  options.run.dry_run = request.action == "show";
  const std::unique_ptr<Destination> destination = OpenDestination(options, wrap_store);
  TrackedTable table = LookUpTable(request.table, *destination);
  const TableName& name = table.name();

  const Names done = request.action == "reset"  ? ops::ResetCheckpoints(table)
                     : request.action == "drop" ? DropState(request, table, options, *destination)
                                                : Names();
  Json checkpoints = ops::DescribeCheckpoints(table);
  // A tap may have put anything in its state.
  MaskSecrets(checkpoints);
  if (request.json)
    return PrintResult(Dump({{"table", name.ToString()}, {"done", done}, {"checkpoints", checkpoints}}) + "\n");
  for (const std::string& step : done) PrintResult(std::format("{}: {}\n", name.ToString(), step));
  if (!done.empty()) return;
  PrintResult(std::format("{}: {}\n", name.ToString(), Counted(std::ssize(checkpoints), "checkpoint")));
  for (const Json& checkpoint : checkpoints) PrintResult("\n" + MemberLines(checkpoint, "  "));
}

}  // namespace lakeload
