#include "destination/databricks/purge_sql.h"

#include <format>

#include "destination/databricks/changes.h"
#include "destination/databricks/sql_text.h"

namespace lakeload::databricks {
namespace {

std::string IsLiveRow(const VersionPurge& purge) {
  const std::string is_stamped =
      purge.deleted_at.empty() ? "false" : std::format("target.{} IS NOT NULL", QuoteName(purge.deleted_at));
  if (!purge.deleted.empty()) return std::format("NOT coalesce(target.{}, {})", QuoteName(purge.deleted), is_stamped);
  return std::format("NOT ({})", is_stamped);
}

}  // namespace

std::string IsPurgedRow(const VersionPurge& purge) {
  const std::string column = OfTarget(purge.column);
  const auto holds = [&](const std::pair<int64_t, int64_t>& range) {
    return range.first == std::numeric_limits<int64_t>::min()
               ? std::format("{} <= {}L", column, range.second)
               : std::format("{} BETWEEN {}L AND {}L", column, range.first, range.second);
  };
  return std::format("({}){}", Listed(purge.OlderVersions(), holds, " OR "),
                     purge.is_soft() ? " AND " + IsLiveRow(purge) : "");
}

std::string PurgeStatement(const Manifest& load, const std::string& table) {
  const VersionPurge& purge = *load.purge;
  Names marks;
  if (!purge.deleted.empty()) marks.push_back(QuoteName(purge.deleted) + " = true");
  if (const FieldPtr stamp = load.columns->GetFieldByName(purge.deleted_at))
    marks.push_back(QuoteName(purge.deleted_at) + " = " + ReadLiteral(QuoteString(purge.time), *stamp->type()));
  if (load.purge_spares_keys()) {
    return std::format(
        "MERGE INTO {} AS target\nUSING (SELECT DISTINCT {} FROM (\n{}\n)) AS source\nON {}\nWHEN NOT MATCHED BY "
        "SOURCE AND {} THEN {}",
        table, Listed(load.rule.key, QuoteName), ChangesInFiles(load).query, KeysMatch(load, OfSource),
        IsPurgedRow(purge), marks.empty() ? "DELETE" : "UPDATE SET " + Join(marks));
  }
  if (marks.empty()) return std::format("DELETE FROM {} AS target WHERE {}", table, IsPurgedRow(purge));
  return std::format("UPDATE {} AS target SET {} WHERE {}", table, Join(marks), IsPurgedRow(purge));
}

std::string PurgeOutlookQuery(const VersionPurge& purge, const std::string& table) {
  return std::format("SELECT count_if({}) AS taken, count_if({} AND target.{} IS NOT NULL) AS live FROM {} AS target",
                     IsPurgedRow(purge), IsLiveRow(purge), QuoteName(purge.column), table);
}

}  // namespace lakeload::databricks
