#include "cli/replay_command.h"

#include "cli/load_report.h"
#include "cli/named_tables.h"
#include "load/accountant.h"

namespace lakeload {
namespace {

LoadReport ReplayTable(const ReplayArguments& arguments, const Flags& flags, const StoreWrapper& wrap_store) {
  for (const Flag& flag : flags) {
    if (AppliesToReplay(*flag.spec)) continue;
    Fail(ErrorKind::kUsage,
         "--{} cannot be applied to a replay, which reads the kept changes and not the source. It takes --mode, --key, "
         "--order-by, --deletes, --track and --untracked; for the rest, leave the load out and load its source again",
         flag.spec->name);
  }
  Options options = OptionsOf(flags);
  if (std::ranges::none_of(flags, [](const Flag& flag) { return flag.spec->name == "pipeline-name"; }))
    options.run.pipeline = "replay";
  const std::unique_ptr<Destination> destination = OpenDestination(options, wrap_store);
  TrackedTable table = LookUpTable(arguments.table, *destination);
  Accountant accountant(*destination, options.run, Accountant::Watch::kNothing);
  LoadReport report = ops::ReplayLoads(table, arguments.request, options);
  accountant.Settle(report);
  return report;
}

}  // namespace

bool AppliesToReplay(const OptionSpec& option) {
  static const Names names = {"mode",    "key",           "order-by",     "deletes",  "track",   "untracked",
                              "dry-run", "pipeline-name", "audit-schema", "no-audit", "webhook", "memory"};
  return option.group == OptionSpec::Group::kDestination || std::ranges::contains(names, option.name);
}

void RunReplay(const ReplayArguments& arguments, const Flags& flags, const StoreWrapper& wrap_store) {
  LoadReport report;
  try {
    report = ReplayTable(arguments, flags, wrap_store);
  } catch (const std::exception& failure) {
    report.error = Error::From(failure);
  }
  PrintLoadReport(report, arguments.json);
  if (report.error) throw Error(*report.error);
}

}  // namespace lakeload
