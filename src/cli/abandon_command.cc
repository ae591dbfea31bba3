#include "cli/abandon_command.h"

#include "base/log.h"
#include "cli/named_tables.h"
#include "load/accountant.h"
#include "load/tracked_table.h"

namespace lakeload {

void RunAbandon(const std::string& table_name, Destination& destination, const RunOptions& run) {
  TrackedTable table = LookUpTable(table_name, destination);
  const TableName& name = table.name();
  const Manifest* load = table.ledger()->Pending();
  if (load == nullptr) return PrintResult(std::format("{}: no load is pending\n", name.ToString()));
  const Outcome outcome = table.Abandon();
  LoadReport report{.load_id = load->load_id,
                    .tables = {{.table = name, .status = LoadStatus::kSkipped, .number = load->number}}};
  Accountant(destination, run, Accountant::Watch::kNothing).Settle(report);
  if (outcome.abandoned && load->replay)
    return PrintResult(std::format("{}: abandoned {}; the table is as it was\n", name.ToString(), load->load_id));
  PrintResult(outcome.abandoned
                  ? std::format("{}: abandoned load {}; its {} did not land, and its input can be loaded again\n",
                                name.ToString(), load->load_id, Counted(load->rows, "row"))
                  : std::format("{}: load {} had landed already, and is now marked done: {}\n", name.ToString(),
                                load->load_id, outcome.counts.ToString()));
}

}  // namespace lakeload
