#include "cli/named_tables.h"

namespace lakeload {

void FailNoSuchTable(const TableName& name, Destination& destination) {
  Names known;
  for (const TableListing& table : destination.ListTables()) known.push_back(table.name.ToString());
  const std::string listed = known.size() > 20 ? "`lakeload show` lists those there" : "It has: " + Join(known);
  Fail(ErrorKind::kUsage, "there is no table {} in {}. {}", name.ToString(), destination.Describe(),
       known.empty() ? "It has none at all: check --dest" : listed);
}

std::vector<TableName> ChosenTables(const Names& tables, const std::string& schema, Destination& destination) {
  std::vector<TableName> names;
  for (const std::string& table : tables)
    names.push_back(TableName::Parse(table, schema.empty() ? destination.default_schema() : schema));
  if (!names.empty()) return names;
  for (const TableListing& table : destination.ListTables()) {
    if (schema.empty() || EqualsIgnoringCase(table.name.schema, schema)) names.push_back(table.name);
  }
  if (names.empty()) {
    Fail(ErrorKind::kUsage, "there are no tables in {}{}. Check --dest and --schema", destination.Describe(),
         schema.empty() ? "" : ", schema " + schema);
  }
  return names;
}

TrackedTable LookUpTable(const std::string& typed, Destination& destination) {
  const TableName name = TableName::Parse(typed, destination.default_schema());
  TrackedTable table(name, destination.OpenTable(name));
  table.Look();
  if (!table.state()) FailNoSuchTable(name, destination);
  return table;
}

std::string MessageAbout(const TableName& table, const Error& error) {
  std::string message = error.what();
  if (table.name.empty() || message.contains(table.ToString())) return message;
  return std::format("{}: {}", table.ToString(), message);
}

}  // namespace lakeload
