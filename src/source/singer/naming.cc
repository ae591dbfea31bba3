#include "source/singer/naming.h"

#include <format>

#include "base/json.h"
#include "json/property_type.h"

namespace lakeload {
namespace {

std::string AdviseMap(const std::string& source, const Json& map) {
  // The key is a glob.
  std::string glob;
  for (const char c : source) glob += c == '*' || c == '?' || c == '[' ? std::format("[{}]", c) : std::string(1, c);
  return std::format(R"(Keep them apart with "stream_maps": {})", Dump({{glob, map}}));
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

std::string AdviseOnColumnName(const std::string& source, const Names& key, const JsonToken& property) {
  const std::string name(property.key);
  const std::string new_name = Conform(name) + "_2";
  Json map = {{new_name, CopyingExpression(property)}, {name, nullptr}};
  if (Names new_key = key; std::ranges::contains(key, name)) {
    std::ranges::replace(new_key, name, new_name);
    map["__key_properties__"] = new_key;
  }
  return AdviseMap(source, map);
}

}  // namespace lakeload
