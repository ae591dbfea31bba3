#include "source/singer/naming.h"

#include <format>
#include <set>

#include "base/json.h"
#include "json/property_type.h"

namespace lakeload {
namespace {

std::string AdviseMap(const std::string& source, const Json& map) {
  // The key is a glob.
  std::string glob;
  for (const char c : source) glob += c == '*' || c == '?' || c == '[' ? std::format("[{}]", c) : std::string(1, c);
  return std::format(R"(Keep them apart by adding this to any maps that you have: "stream_maps": {})",
                     Dump({{glob, map}}));
}

// The start of an expression gives its result's type.
std::string CopyingExpression(const JsonToken& property) {
  std::string literal;
  AppendJsonString(property.key, literal);
  if (!literal.contains('\'')) literal.front() = literal.back() = '\'';
  const std::string value = std::format("_.get({})", literal);
  const TypePtr type = TypeOfProperty(property).type;
  const char* conversion = !type                                  ? nullptr
                           : type->id() == arrow::Type::INT64     ? "int"
                           : type->id() == arrow::Type::DOUBLE    ? "float"
                           : type->id() == arrow::Type::BOOL      ? "bool"
                           : type->id() == arrow::Type::DATE32    ? "datetime.date.fromisoformat"
                           : type->id() == arrow::Type::TIMESTAMP ? "datetime.datetime.fromisoformat"
                                                                  : nullptr;
  return conversion == nullptr ? value : std::format("{0}({1}) if {1} is not None else None", conversion, value);
}

}  // namespace

TableName TableNamedBy(std::string_view stream) {
  const Names pieces = Split(stream, '-');
  return {pieces.size() > 1 ? Conform(pieces[pieces.size() - 2]) : std::string(kDefaultSchema), Conform(pieces.back())};
}

std::string AdviseOnTableName(const std::string& source, const std::string& stream) {
  const TableName table = TableNamedBy(stream);
  const std::string alias =
      stream.contains('-') ? std::format("{0}-{0}_{1}", table.schema, table.name) : table.name + "_2";
  return AdviseMap(source, {{"__alias__", std::format("'{}'", alias)}});
}

std::string AdviseOnColumnNames(const std::string& source, const JsonToken& properties, const MappedStream& mapped) {
  const JsonToken& columns = *mapped.schema().Find("properties");
  std::set<std::string> taken;
  for (const JsonToken& column : columns) taken.insert(Conform(column.key));
  std::set<std::string> seen;
  Json map = Json::object();
  Names key = mapped.key();
  for (const JsonToken& column : columns) {
    const std::string name(column.key);
    if (seen.insert(Conform(name)).second) continue;
    // A map sees neither flat names nor its own results, and must not undo a mask.
    if (properties.Find(name) == nullptr || mapped.Mentions(name)) return "";
    std::string new_name;
    for (int number = 2;
         !taken.insert(new_name = std::format("{}_{}", Conform(name) == "_" ? "column" : Conform(name), number))
              .second;)
      ++number;
    map.update({{new_name, CopyingExpression(column)}, {name, nullptr}});
    std::ranges::replace(key, name, new_name);
  }
  if (key != mapped.key()) map["__key_properties__"] = key;
  return map.empty() ? "" : AdviseMap(source, map);
}

}  // namespace lakeload
