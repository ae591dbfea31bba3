#include "source/postgres/select.h"

#include "base/time_text.h"

namespace lakeload::postgres {

// The user's SQL may end in a comment, so a new line follows it.
std::string SelectFrom(const capture::Selection& selection, const std::string& list) {
  return std::format("SELECT {} FROM {} WHERE ({}\n)", list,
                     selection.query.empty() ? Connection::QuoteName(selection.table)
                                             : std::format("({}\n) AS q", selection.BareQuery()),
                     selection.filter.empty() ? "true" : selection.filter);
}

std::string SelectColumns(const capture::Relation& relation) {
  Names names;
  for (const capture::Column& column : relation.columns) names.push_back(Connection::QuoteName(column.name));
  return SelectFrom(relation.selection, Join(names));
}

// concat calls the type's output function, as logical replication does; a cast to text may give something else. And
// IS NOT NULL would be false for a composite with a NULL member.
std::string ExpressionOf(const capture::Column& column, Wire wire) {
  std::string name = Connection::QuoteName(column.name);
  if (wire != Wire::kOutputText) return name;
  return std::format("CASE WHEN {0} IS DISTINCT FROM NULL THEN pg_catalog.concat({0}){1} END", name,
                     column.type_read()->id() == arrow::Type::LIST ? "::pg_catalog.text[]" : "");
}

std::string TimeLiteral(int64_t micros, capture::CursorKind kind) {
  const std::string clock = FormatDateTime(micros, 6);
  return kind == capture::CursorKind::kInstant ? "timestamptz '" + clock + "Z'" : "timestamp '" + clock + "'";
}

std::string ConditionOf(const capture::Relation& relation, const capture::CursorRange& range) {
  const std::string name = Connection::QuoteName(relation.columns[range.column].name);
  const bool is_number = range.kind == capture::CursorKind::kNumber;
  Names bounds;
  for (const auto& [bound, comparison] : {std::pair(range.lowest, ">="), std::pair(range.highest, "<=")}) {
    // Leaving a bound out only reads more.
    if (!bound || !(is_number || IsInCalendar(*bound))) continue;
    bounds.push_back(std::format("{} {} {}", name, comparison,
                                 is_number ? std::to_string(*bound) : TimeLiteral(*bound, range.kind)));
  }
  return bounds.empty() ? "true" : std::format("({} IS NULL OR {})", name, Join(bounds, " AND "));
}

}  // namespace lakeload::postgres
