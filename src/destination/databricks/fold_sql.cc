#include "destination/databricks/fold_sql.h"

#include "base/error.h"
#include "base/ids.h"
#include "destination/databricks/sql_text.h"

namespace lakeload::databricks {

std::string FoldStatements::CountsQuery(size_t first_part, size_t end_part) const {
  const auto count = [&](const char* outcome) {
    return std::format("count_if(outcome = '{0}' AND part >= {1} AND part < {2}) AS {0}", outcome, first_part,
                       end_part);
  };
  return std::format(
      "{}\nSELECT {}, {}, {},\ncount_if(purges) AS purged, count_if(hides) AS hidden, count_if(orphan) AS "
      "orphans\nFROM verdicts",
      query_.With(), count("inserted"), count("updated"), count("deleted"));
}

FoldStatements::Forecast FoldStatements::ReadForecast(const Statement& counted, int64_t rows) {
  const auto count = [&](const char* column) {
    const std::optional<int64_t> value = counted.Count(column);
    if (!value) Fail(ErrorKind::kRetry, "the warehouse has let go of the counts of a load. Run again");
    return *value;
  };
  Counts counts{.read = rows,
                .inserted = count("inserted"),
                .updated = count("updated"),
                .deleted = count("deleted"),
                .purged = count("purged")};
  counts.skipped = rows - counts.inserted - counts.updated - counts.deleted;
  return {counts, count("hidden") > 0, count("orphans") > 0};
}

std::string FoldStatements::HideStatement(const std::string& hidden_table) const {
  const arrow::FieldVector fields = HiddenFields(load_);
  const std::string values = Listed(fields, [&](const FieldPtr& field) -> std::string {
    const std::string& name = field->name();
    if (name == kLoadNumberColumn) return std::format("{}L", load_.number);
    if (name == kSealedAtColumn) return std::format("{}L", load_.sealed_at_ms);
    if (name == kOpColumn) return "CAST(least(op, 1) AS TINYINT)";
    return name == load_.rule.fold->meta.valid_from ? "t" : query_.Alias(name);
  });
  return std::format("INSERT INTO {} ({})\n{}\nSELECT {} FROM verdicts WHERE hides", hidden_table, QuoteNames(fields),
                     query_.With(), values);
}

std::string FoldStatements::Source() const {
  return std::format(
      "(\n{}\nSELECT {}, writes, removes, flag, since{} FROM verdicts WHERE writes OR removes\n) AS source",
      query_.With(), Listed(query_.values(), [&](const FieldPtr& field) { return query_.Alias(field->name()); }),
      load_.rule.fold->is_history() ? ", till, id" : "");
}

std::string FoldStatements::Match() const {
  const std::string keys = KeysMatch(load_, [&](const std::string& name) { return "source." + query_.Alias(name); });
  return load_.rule.fold->is_history() ? std::format("{} AND source.id <=> {}", keys, query_.VersionId("target"))
                                       : keys;
}

std::string FoldStatements::NewValue(const std::string& column) const {
  const MetaColumns& meta = load_.rule.fold->meta;
  if (column == meta.flag()) return "source.flag";
  if (column == meta.time()) return "source.since";
  return column == meta.valid_to ? "source.till" : "source." + query_.Alias(column);
}

// For rows from before the table had the flag.
std::string FoldStatements::ImpliedFlag() const {
  const MetaColumns& meta = load_.rule.fold->meta;
  if (load_.rule.fold->is_history()) return std::format("target.{} IS NULL", QuoteName(meta.valid_to));
  return meta.deleted_at.empty() ? "false" : std::format("target.{} IS NOT NULL", QuoteName(meta.deleted_at));
}

std::string FoldStatements::WriteStatement(const std::string& table) const {
  const Names columns = load_.columns->field_names();
  const std::string names = Listed(columns, QuoteName);
  const std::string values = Listed(columns, [&](const std::string& name) { return NewValue(name); });
  if (load_.rule.mode == Mode::kOverwrite)
    return std::format("INSERT OVERWRITE {} ({})\nSELECT {} FROM {}", table, names, values, Source());
  Names assignments;
  for (const std::string& name : columns) {
    if (!std::ranges::contains(load_.rule.key, name)) assignments.push_back(QuoteName(name) + " = " + NewValue(name));
  }
  std::string sql = std::format("MERGE INTO {} AS target\nUSING {}\nON {}\nWHEN MATCHED AND source.removes THEN DELETE",
                                table, Source(), Match());
  if (!assignments.empty()) sql += "\nWHEN MATCHED THEN UPDATE SET " + Join(assignments);
  sql += std::format("\nWHEN NOT MATCHED AND source.writes THEN INSERT ({}) VALUES ({})", names, values);
  if (!load_.rule.fold->fills_flag) return sql;
  return std::format("{0}\nWHEN NOT MATCHED BY SOURCE AND target.{1} IS NULL THEN UPDATE SET {1} = {2}", sql,
                     QuoteName(load_.rule.fold->meta.flag()), ImpliedFlag());
}

std::string FoldStatements::RowsAfter(const std::string& before, const Names& columns) const {
  const std::string values = Listed(columns, [&](const std::string& name) {
    std::string old = OfTarget(name);
    if (load_.columns->GetFieldIndex(name) < 0) return old;
    if (name == load_.rule.fold->meta.flag()) old = std::format("coalesce({}, {})", old, ImpliedFlag());
    return std::format("CASE WHEN source.writes THEN {} ELSE {} END AS {}", NewValue(name), old, QuoteName(name));
  });
  return std::format("SELECT {} FROM {}\nFULL JOIN {} AS target\nON {}\nWHERE NOT coalesce(source.removes, false)",
                     values, Source(), before, Match());
}

Names HiddenTablePath(const Names& table, const std::string& table_id) {
  return {
      table[0], table[1],
      std::format("{}hidden_{}_{}", kReservedPrefix, FirstCodePoints(table[2], 200), DigestOf(table_id).substr(0, 8))};
}

}  // namespace lakeload::databricks
