#include "source/capture/database.h"

#include "base/error.h"

namespace lakeload::capture {

Names Relation::ColumnNames() const {
  return columns | std::views::transform(&Column::name) | std::ranges::to<Names>();
}

SchemaPtr Relation::Schema() const {
  arrow::FieldVector fields;
  for (const Column& column : columns) fields.push_back(arrow::field(column.name, column.type_read()));
  return arrow::schema(std::move(fields));
}

size_t Relation::IndexOf(const std::string& column, std::string_view flag) const {
  std::vector<size_t> alike;
  for (size_t index = 0; index < columns.size(); ++index) {
    if (columns[index].name == column) return index;
    if (EqualsIgnoringCase(columns[index].name, column)) alike.push_back(index);
  }
  if (alike.size() == 1) return alike[0];
  Fail(ErrorKind::kUsage, "{} names the column \"{}\", but {} has: {}", flag, Excerpt(column), Name(),
       Join(ColumnNames()));
}

void Relation::KeepSelectedColumns() {
  if (selection.columns.empty()) return;
  std::vector<Column> kept;
  for (const std::string& name : selection.columns) kept.push_back(columns[IndexOf(name, "--columns")]);
  columns = std::move(kept);
  const auto is_kept = [this](const std::string& name) { return std::ranges::contains(columns, name, &Column::name); };
  if (!std::ranges::all_of(key, is_kept)) key.clear();
}

void Relation::FailValue(size_t column, std::string_view value, std::string_view why) const {
  const Column& failed = columns[column];
  constexpr size_t kKeptCharacters = 1 << 20;
  throw UnfitValue(Name(), column, std::string(FirstCodePoints(value, kKeptCharacters)),
                   std::format("column {} ({}): \"{}\" {}. Correct the value, {}or leave the column out with --columns",
                               failed.name, failed.declared, Excerpt(value), why,
                               failed.type_read()->id() == arrow::Type::STRING
                                   ? ""
                                   : std::format("load a new table with --types {}=string, ", failed.name)));
}

}  // namespace lakeload::capture
