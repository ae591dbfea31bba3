#include "destination/databricks/write_sql.h"

#include "base/error.h"
#include "destination/databricks/sql_text.h"

namespace lakeload::databricks {
namespace {

constexpr const char* kRankColumn = "_lakeload_rank";
constexpr const char* kNewestColumn = "_lakeload_newest";
constexpr const char* kPresentColumn = "_lakeload_present";

// The pieces of SQL for one load. They call the newest change of each key `source`, and the table `target`.
class Clauses {
 public:
  Clauses(const Manifest& load, const Changes& changes) : load_(load), rule_(load.rule), changes_(changes) {}

  bool Supplies(const std::string& column) const { return FindField(changes_.columns, column) != nullptr; }
  std::string ColumnList() const { return QuoteNames(changes_.columns); }
  std::string NewValues() const {
    return Listed(changes_.columns, [&](const FieldPtr& field) { return NewValue(field->name()); });
  }

  // One change for each key. A column that only some parts have becomes a struct of the value and the position of the
  // last change that has it, or NULL.
  std::string Source() const {
    if (rule_.key.empty()) return std::format("(\n{}\n) AS source", changes_.query);
    const std::string by_key = "PARTITION BY " + Listed(rule_.key, QuoteName);
    const std::string newest_first =
        std::format("{}{} DESC, {} DESC, {} DESC",
                    Listed(
                        rule_.order_by, [](const std::string& name) { return QuoteName(name) + " DESC, "; }, ""),
                    kPartColumn, kFileColumn, kRowColumn);
    const std::string so_far =
        std::format("OVER ({} ORDER BY {}, {}, {} ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)", by_key,
                    kPartColumn, kFileColumn, kRowColumn);
    std::string rows = std::format("(\n{}\n)", changes_.query);
    const bool has_partial =
        std::ranges::any_of(changes_.columns, [&](const FieldPtr& field) { return IsPartial(field->name()); });
    if (has_partial && !rule_.order_by.empty()) {
      // A change that is stale when it arrives passes nothing on.
      rows = std::format("(SELECT *, max({0}) {1} AS {2} FROM {3}) WHERE {0} = {2}", Position(QuoteName), so_far,
                         kNewestColumn, rows);
    }
    const std::string columns = Listed(changes_.columns, [&](const FieldPtr& field) {
      std::string name = QuoteName(field->name());
      if (!IsPartial(field->name())) return name;
      return std::format(
          "last_value(CASE WHEN {} IN ({}) THEN named_struct('value', {}, 'position', {}) END, true) {} AS {}",
          kPartColumn, Join(PartsWith(field->name())), name, Position(QuoteName), so_far, name);
    });
    return std::format(
        "(\nSELECT * FROM (\nSELECT {0}, row_number() OVER ({1} ORDER BY {2}) AS {3}\nFROM {4}\n) WHERE {3} = 1\n) AS "
        "source",
        columns, by_key, newest_first, kRankColumn, rows);
  }

  // Whether a matched change is neither stale nor a duplicate. NULL, in a struct, is the lowest position.
  std::string IsUpdate() const {
    Names same = {"true"};
    for (const FieldPtr& field : changes_.columns) {
      const std::string& name = field->name();
      if (std::ranges::contains(rule_.key, name) || (name == rule_.load_id_column && !rule_.Identifies(name))) continue;
      same.push_back(Comparable(UpdatedValue(name), *field->type()) + " <=> " +
                     Comparable(OfTarget(name), *field->type()));
    }
    const std::string differs = std::format("NOT {}", Balanced(std::span(same).subspan(same.size() > 1 ? 1 : 0)));
    return rule_.order_by.empty() ? differs
                                  : std::format("{} >= {} AND {}", Position(OfSource), Position(OfTarget), differs);
  }

  std::string NewValue(const std::string& column) const {
    if (!Supplies(column)) return "NULL";
    return OfSource(column) + (IsPartial(column) ? ".value" : "");
  }

  std::string UpdatedValue(const std::string& column) const {
    if (!Supplies(column)) return OfTarget(column);
    if (!IsPartial(column)) return OfSource(column);
    return std::format("CASE WHEN {0}.position >= {1} THEN {0}.value ELSE {2} END", OfSource(column),
                       Position(OfTarget), OfTarget(column));
  }

  std::string JoinWith(const std::string& before, std::string_view kind) const {
    return std::format("{}\n{} JOIN (SELECT *, true AS {} FROM (\n{}\n)) AS target\nON {}", Source(), kind,
                       kPresentColumn, before, KeysMatch(load_, OfSource));
  }

 private:
  // A flat list of hundreds of ANDs is a tree deep enough to exhaust a planner's stack.
  static std::string Balanced(std::span<const std::string> conditions) {
    if (conditions.size() <= 16) return "(" + Listed(conditions, std::identity(), " AND ") + ")";
    return std::format("({} AND {})", Balanced(conditions.first(conditions.size() / 2)),
                       Balanced(conditions.subspan(conditions.size() / 2)));
  }

  std::string Position(const std::function<std::string(const std::string&)>& column) const {
    return rule_.order_by.empty() ? "0" : std::format("struct({})", Listed(rule_.order_by, column));
  }

  Names PartsWith(const std::string& column) const {
    Names parts;
    for (size_t part = 0; part < changes_.parts.size(); ++part) {
      if (std::ranges::contains(changes_.parts[part], column)) parts.push_back(std::to_string(part));
    }
    return parts;
  }

  bool IsPartial(const std::string& column) const {
    return !rule_.key.empty() && PartsWith(column).size() < changes_.parts.size();
  }

  const Manifest& load_;
  const WriteRule& rule_;
  const Changes& changes_;
};

std::string MergeStatement(const Manifest& load, const Changes& changes, const std::string& table) {
  const Clauses clauses(load, changes);
  Names assignments;
  for (const FieldPtr& field : changes.columns) {
    if (!std::ranges::contains(load.rule.key, field->name()))
      assignments.push_back(QuoteName(field->name()) + " = " + clauses.UpdatedValue(field->name()));
  }
  std::string sql =
      std::format("MERGE INTO {} AS target\nUSING {}\nON {}", table, clauses.Source(), KeysMatch(load, OfSource));
  if (!assignments.empty())
    sql += std::format("\nWHEN MATCHED AND {} THEN UPDATE SET {}", clauses.IsUpdate(), Join(assignments));
  sql += std::format("\nWHEN NOT MATCHED THEN INSERT ({}) VALUES ({})", clauses.ColumnList(), clauses.NewValues());
  return load.rule.purges_absent_keys ? sql + "\nWHEN NOT MATCHED BY SOURCE THEN DELETE" : sql;
}

}  // namespace

std::string WriteStatement(const Manifest& load, const Changes& changes, const std::string& table) {
  if (load.rule.mode == Mode::kUpsert) return MergeStatement(load, changes, table);
  const Clauses clauses(load, changes);
  return std::format("INSERT {} {} ({})\nSELECT {} FROM {}", load.rule.mode == Mode::kAppend ? "INTO" : "OVERWRITE",
                     table, clauses.ColumnList(), clauses.NewValues(), clauses.Source());
}

Counts CountsOf(const WriteRule& rule, int64_t rows, const Statement& statement) {
  const std::optional<int64_t> inserted =
      statement.Count("num_inserted_rows").or_else([&] { return statement.Count("num_affected_rows"); });
  Counts counts{.read = rows,
                .inserted = inserted.value_or(rule.key.empty() ? rows : 0),
                .purged = statement.Count("num_deleted_rows").value_or(0),
                .purged_is_known = rule.mode != Mode::kOverwrite};
  // A key that the table holds twice is updated twice.
  counts.updated =
      std::min(statement.Count("num_updated_rows").value_or(0), std::max<int64_t>(rows - counts.inserted, 0));
  counts.skipped = rows - counts.inserted - counts.updated;
  return counts;
}

void CheckCounts(const WriteRule& rule, const Counts& counts, const std::string& table) {
  if (counts.skipped == 0 || (counts.skipped > 0 && !rule.key.empty())) return;
  Fail(ErrorKind::kRefused, "{}: the load has {}, but the warehouse inserted {}{}", table, Counted(counts.read, "row"),
       WithCommas(counts.inserted),
       counts.skipped > 0 ? ". COPY INTO skips each path that it has ever loaded into the table, whoever asked it to; "
                            "files with new content need new paths, and --since-load leaves out older loads"
                          : "");
}

std::string RowsOf(const Manifest& load, const Changes& changes, const Names& columns) {
  const Clauses clauses(load, changes);
  return std::format(
      "SELECT {} FROM {}",
      Listed(columns, [&](const std::string& name) { return clauses.NewValue(name) + " AS " + QuoteName(name); }),
      clauses.Source());
}

std::string RowsAfter(const Manifest& load, const Changes& changes, const std::string& before, const Names& columns) {
  if (load.rule.mode == Mode::kOverwrite) return RowsOf(load, changes, columns);
  if (load.rule.mode == Mode::kAppend) return before + "\nUNION ALL\n" + RowsOf(load, changes, columns);
  const Clauses clauses(load, changes);
  const std::string values = Listed(columns, [&](const std::string& name) {
    return std::format("CASE WHEN target.{} IS NULL THEN {} WHEN _lakeload_updates THEN {} ELSE {} END AS {}",
                       kPresentColumn, clauses.NewValue(name), clauses.UpdatedValue(name), OfTarget(name),
                       QuoteName(name));
  });
  return std::format(
      "SELECT {} FROM {}\nLATERAL VIEW explode(array(source.{} IS NOT NULL AND {})) AS _lakeload_updates", values,
      clauses.JoinWith(before, load.rule.purges_absent_keys ? "LEFT" : "FULL"), kRankColumn, clauses.IsUpdate());
}

std::string CountsQuery(const Manifest& load, const Changes& changes, const std::string& before) {
  const Clauses clauses(load, changes);
  if (load.rule.mode != Mode::kUpsert) return "SELECT count(*) AS num_inserted_rows FROM " + clauses.Source();
  return std::format(
      "SELECT count_if(target.{0} IS NULL) AS num_inserted_rows, count_if(target.{0} AND {1}) AS "
      "num_updated_rows\nFROM {2}",
      kPresentColumn, clauses.IsUpdate(), clauses.JoinWith(before, "LEFT"));
}

}  // namespace lakeload::databricks
