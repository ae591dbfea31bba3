#include "source/mysql/types.h"

#include <map>

#include <re2/re2.h>

#include "source/driver/dialect.h"

namespace lakeload::mysql {
namespace {

constexpr unsigned kBinaryCharset = 63;

const TypePtr& Unsigned64() {
  static const TypePtr type = arrow::decimal128(20, 0);
  return type;
}

// Null for a name that is not known, or has no table type.
TypePtr TypeOfName(const std::string& name, bool is_unsigned) {
  static const std::map<std::string, std::pair<TypePtr, TypePtr>> integers = {
      {"tinyint", {arrow::int8(), arrow::int16()}},    {"smallint", {arrow::int16(), arrow::int32()}},
      {"mediumint", {arrow::int32(), arrow::int32()}}, {"int", {arrow::int32(), arrow::int64()}},
      {"bigint", {arrow::int64(), Unsigned64()}},      {"year", {arrow::int16(), arrow::int16()}}};
  if (const auto found = integers.find(name); found != integers.end())
    return is_unsigned ? found->second.second : found->second.first;
  if (name == "float") return arrow::float32();
  if (name == "double") return arrow::float64();
  if (name == "date") return arrow::date32();
  if (name == "datetime") return TimestampNtzType();
  if (name == "timestamp") return TimestampType();
  static const re2::RE2 text(".*(char|text)|enum|set|json|time|uuid|inet[46]");
  if (re2::RE2::FullMatch(name, text)) return arrow::utf8();
  static const re2::RE2 bytes(".*(binary|blob|point|linestring|polygon|collection)|geometry|vector");
  return re2::RE2::FullMatch(name, bytes) ? arrow::binary() : nullptr;
}

}  // namespace

capture::Column ColumnOf(std::string name, const std::string& declared) {
  static const re2::RE2 form(R"((\w+)(?:\((\d+)(?:,(\d+))?\))?)");
  std::string base;
  std::optional<int> size;
  std::optional<int> scale;
  re2::RE2::PartialMatch(declared, form, &base, &size, &scale);
  capture::Column column{.name = std::move(name), .declared = Excerpt(declared)};
  if (base == "bit") {
    column.type = size.value_or(1) == 1 ? arrow::boolean() : size < 64 ? arrow::int64() : Unsigned64();
  } else if (base == "decimal" || base == "null") {
    driver::SetDecimal(column, size.value_or(0), scale.value_or(0));
  } else {
    column.type = TypeOfName(base, declared.contains(" unsigned"));
  }
  return column;
}

std::string DeclaredTypeOf(const MYSQL_FIELD& field) {
  static const std::map<int, std::string> names = {
      {MYSQL_TYPE_TINY, "tinyint"},        {MYSQL_TYPE_SHORT, "smallint"},
      {MYSQL_TYPE_INT24, "mediumint"},     {MYSQL_TYPE_LONG, "int"},
      {MYSQL_TYPE_LONGLONG, "bigint"},     {MYSQL_TYPE_YEAR, "year"},
      {MYSQL_TYPE_FLOAT, "float"},         {MYSQL_TYPE_DOUBLE, "double"},
      {MYSQL_TYPE_DATE, "date"},           {MYSQL_TYPE_DATETIME, "datetime"},
      {MYSQL_TYPE_TIMESTAMP, "timestamp"}, {MYSQL_TYPE_TIME, "time"},
      {MYSQL_TYPE_JSON, "json"},           {MYSQL_TYPE_GEOMETRY, "geometry"},
      {MYSQL_TYPE_NULL, "null"},           {kVectorType, "vector"}};
  const bool is_unsigned = (field.flags & UNSIGNED_FLAG) != 0;
  if (const auto found = names.find(field.type); found != names.end())
    return found->second + (is_unsigned && IS_NUM(field.type) ? " unsigned" : "");
  if (field.type == MYSQL_TYPE_BIT) return std::format("bit({})", field.length);
  if (field.type == MYSQL_TYPE_NEWDECIMAL) {
    // The length counts the sign and the point.
    const auto digits = field.length - (is_unsigned ? 0 : 1) - (field.decimals > 0 ? 1 : 0);
    return std::format("decimal({},{})", digits, field.decimals);
  }
  return field.charsetnr == kBinaryCharset ? "blob" : "text";
}

}  // namespace lakeload::mysql
