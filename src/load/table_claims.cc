#include "load/table_claims.h"

#include "base/error.h"
#include "model/table_plan.h"

namespace lakeload {

void TableClaims::Take(const StreamHeader& stream, const TableName& name, const TableOptions& options) {
  if (const auto first = stream_of_table_.emplace(Lower(name.ToString()), stream.name).first;
      first->second != stream.name) {
    Fail(ErrorKind::kUsage, "streams {} and {} would both land in {}. {}", first->second, stream.name, name.ToString(),
         stream.has_events ? "Choose one with --source-table, or leave out --table and give --schema '*'"
         : options.table.empty() && !stream.naming_advice.empty()
             ? stream.naming_advice
             : "Load them apart, or leave out --table and --schema");
  }
  if (EqualsIgnoringCase(name.ToString(), audit_.ToString()))
    Fail(ErrorKind::kUsage, "{} is the audit table. Choose another with --table, or move it with --audit-schema",
         name.ToString());
  if (!has_landing_tables_ && !options.landing_table.empty())
    Fail(ErrorKind::kUsage, "stream {}: --landing-table is for Databricks, but the destination is a folder",
         stream.name);
  const std::optional<TableName> landing = LandingTableOf(name, options);
  if (landing && (Lower(landing->ToString()) == Lower(name.ToString()) ||
                  stream_of_table_.emplace(Lower(landing->ToString()), stream.name).first->second != stream.name)) {
    Fail(ErrorKind::kUsage,
         "the landing table of {} would be {}, which this run writes already. Give each its own, as with "
         "--landing-table 'raw.*'",
         name.ToString(), landing->ToString());
  }
}

}  // namespace lakeload
