#include "source/postgres/types.h"

#include <map>

#include "source/driver/dialect.h"

namespace lakeload::postgres {
namespace {

constexpr Oid kNumericOid = 1700;

// Follows each (number, name, type, modifier) through domains, and through one array to its elements. An array whose
// text is not separated by commas counts as one value.
constexpr const char* kResolveTypes = R"(
WITH RECURSIVE asked(number, name, type, modifier) AS ({}),
step AS (
  SELECT number, 0 AS depth, type, modifier, false AS in_array FROM asked
  UNION ALL
  SELECT number, depth + 1, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
         CASE typtype WHEN 'd' THEN typtypmod ELSE modifier END, in_array OR typtype <> 'd'
  FROM step JOIN pg_type ON oid = type
  WHERE typtype = 'd' OR (NOT in_array AND typoutput = 'pg_catalog.array_out'::regproc AND typdelim = ','))
SELECT DISTINCT ON (number) name, format_type(asked.type, asked.modifier), step.type, step.modifier, in_array,
       (SELECT typtype FROM pg_type WHERE oid = step.type)
FROM asked JOIN step USING (number) ORDER BY number, depth DESC)";

// Null if it can have more digits than a decimal.
TypePtr DecimalOf(int modifier) {
  if (modifier < 4) return nullptr;
  const int precision = (modifier - 4) >> 16;
  const int scale = (((modifier - 4) & 0x7FF) ^ 0x400) - 0x400;
  return driver::DecimalType(precision, scale);
}

std::pair<TypePtr, Wire> MapType(Oid type, int modifier, bool is_enum) {
  static const std::map<Oid, std::pair<TypePtr, Wire>> built_in = {
      {16, {arrow::boolean(), Wire::kBool}},           // bool
      {17, {arrow::binary(), Wire::kBytes}},           // bytea
      {19, {arrow::utf8(), Wire::kBytes}},             // name
      {20, {arrow::int64(), Wire::kBits64}},           // int8
      {21, {arrow::int16(), Wire::kBits16}},           // int2
      {23, {arrow::int32(), Wire::kBits32}},           // int4
      {25, {arrow::utf8(), Wire::kBytes}},             // text
      {26, {arrow::int64(), Wire::kOid}},              // oid
      {114, {arrow::utf8(), Wire::kBytes}},            // json
      {700, {arrow::float32(), Wire::kBits32}},        // float4
      {701, {arrow::float64(), Wire::kBits64}},        // float8
      {1042, {arrow::utf8(), Wire::kBytes}},           // bpchar
      {1043, {arrow::utf8(), Wire::kBytes}},           // varchar
      {1082, {arrow::date32(), Wire::kDate}},          // date
      {1114, {TimestampNtzType(), Wire::kTimestamp}},  // timestamp
      {1184, {TimestampType(), Wire::kTimestamp}},     // timestamptz
      {2950, {arrow::utf8(), Wire::kUuid}},            // uuid
      {3802, {arrow::utf8(), Wire::kJsonb}},           // jsonb
  };
  if (const auto found = built_in.find(type); found != built_in.end()) return found->second;
  if (TypePtr decimal = type == kNumericOid ? DecimalOf(modifier) : nullptr) return {decimal, Wire::kNumeric};
  return {arrow::utf8(), is_enum ? Wire::kBytes : Wire::kOutputText};
}

std::vector<TypedColumn> Resolve(Connection& connection, const std::string& asked) {
  std::vector<TypedColumn> columns;
  for (const auto& row : connection.Run(std::format(kResolveTypes, asked))) {
    const auto oid = static_cast<Oid>(std::stoul(*row[2]));
    const bool is_array = row[4] == "t";
    const auto [type, wire] = MapType(oid, std::stoi(*row[3]), row[5] == "e");
    columns.push_back({{.name = *row[0],
                        .type = is_array ? ListOf(type) : type,
                        .declared = *row[1],
                        .is_spelled_out = oid == kNumericOid && wire == Wire::kOutputText && !is_array},
                       wire});
  }
  return columns;
}

}  // namespace

std::string OidOf(const capture::SourceName& table) {
  return std::format(
      "(SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = {} AND relname = {})",
      Connection::QuoteText(table.schema), Connection::QuoteText(table.name));
}

std::vector<TypedColumn> ColumnsOfTable(Connection& connection, const capture::SourceName& table) {
  std::vector<TypedColumn> columns =
      Resolve(connection, std::format("SELECT attnum, attname, atttypid, atttypmod FROM pg_attribute "
                                      "WHERE attrelid = {} AND attnum > 0 AND NOT attisdropped",
                                      OidOf(table)));
  if (columns.empty()) Fail(ErrorKind::kUsage, "{} does not exist, or has no columns", table.ToString());
  return columns;
}

std::vector<TypedColumn> ColumnsOfStatement(Connection& connection, const std::string& sql) {
  const Connection::Result described = connection.Describe(sql);
  Names rows;
  for (int column = 0; column < PQnfields(described.get()); ++column) {
    rows.push_back(std::format("({}, {}, {}::oid, {})", column, Connection::QuoteText(PQfname(described.get(), column)),
                               PQftype(described.get(), column), PQfmod(described.get(), column)));
  }
  if (rows.empty()) Fail(ErrorKind::kUsage, "the query gives no columns");
  return Resolve(connection, "VALUES " + Join(rows));
}

}  // namespace lakeload::postgres
