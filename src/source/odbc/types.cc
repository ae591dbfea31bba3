#include "source/odbc/types.h"

#include "source/driver/dialect.h"

namespace lakeload::odbc {
namespace {

constexpr size_t kLongestShortValue = 8000;
constexpr size_t kNumberOrTimeBytes = 192;

template <typename... Types>
bool IsOneOf(const Field& field, Types... types) {
  return ((field.type == types) || ...);
}

bool IsInteger(const Field& field) { return IsOneOf(field, SQL_TINYINT, SQL_SMALLINT, SQL_INTEGER, SQL_BIGINT); }
bool IsDecimal(const Field& field) { return IsOneOf(field, SQL_DECIMAL, SQL_NUMERIC, kDb2DecFloat); }
bool IsTimeOfDay(const Field& field) { return IsOneOf(field, SQL_TYPE_TIME, kSqlServerTime); }
bool IsShortBytes(const Field& field) { return IsOneOf(field, SQL_BINARY, SQL_VARBINARY); }
bool IsBytes(const Field& field) {
  return IsShortBytes(field) || IsOneOf(field, SQL_LONGVARBINARY, kSqlServerClr, kDb2Blob);
}
bool IsShortText(const Field& field) {
  return IsOneOf(field, SQL_CHAR, SQL_VARCHAR, SQL_WCHAR, SQL_WVARCHAR, SQL_GUID, kDb2Graphic, kDb2VarGraphic);
}
bool IsText(const Field& field) {
  return IsShortText(field) || IsOneOf(field, SQL_LONGVARCHAR, SQL_WLONGVARCHAR, kSqlServerXml, kDb2LongGraphic,
                                       kDb2Clob, kDb2DbClob, kDb2Xml);
}

TypePtr TypeOf(const Field& field) {
  switch (field.type) {
    case SQL_TINYINT:
      return field.is_unsigned ? arrow::int16() : arrow::int8();
    case SQL_SMALLINT:
      return field.is_unsigned ? arrow::int32() : arrow::int16();
    case SQL_INTEGER:
      return field.is_unsigned ? arrow::int64() : arrow::int32();
    case SQL_BIGINT:
      return field.is_unsigned ? arrow::decimal128(20, 0) : arrow::int64();
    case SQL_REAL:
      return arrow::float32();
    case SQL_FLOAT:
    case SQL_DOUBLE:
      return arrow::float64();
    case SQL_BIT:
    case kDb2Boolean:
      return arrow::boolean();
    case SQL_TYPE_DATE:
      return arrow::date32();
    case SQL_TYPE_TIMESTAMP:
      return TimestampNtzType();
    case kSqlServerOffsetTime:
      return TimestampType();
    default:
      return IsBytes(field) ? arrow::binary() : IsText(field) || IsTimeOfDay(field) ? arrow::utf8() : nullptr;
  }
}

}  // namespace

capture::Column ColumnOf(const Field& field) {
  capture::Column column{.name = field.name, .type = TypeOf(field), .declared = Lower(field.type_name)};
  if (IsDecimal(field))
    driver::SetDecimal(column, field.type == kDb2DecFloat ? 0 : static_cast<int64_t>(field.size), field.scale);
  return column;
}

Transfer TransferOf(const Field& field) {
  if (IsInteger(field) && (field.type != SQL_BIGINT || !field.is_unsigned)) return {SQL_C_SBIGINT, sizeof(int64_t)};
  if (field.type == SQL_REAL) return {SQL_C_FLOAT, sizeof(float)};
  if (IsOneOf(field, SQL_FLOAT, SQL_DOUBLE)) return {SQL_C_DOUBLE, sizeof(double)};
  if (IsInteger(field) || IsDecimal(field) || IsTimeOfDay(field) ||
      IsOneOf(field, SQL_BIT, kDb2Boolean, SQL_TYPE_DATE, SQL_TYPE_TIMESTAMP, kSqlServerOffsetTime)) {
    return {SQL_C_CHAR, kNumberOrTimeBytes, IsDecimal(field)};
  }
  const bool is_short =
      (IsShortBytes(field) || IsShortText(field)) && field.size > 0 && field.size <= kLongestShortValue;
  if (IsBytes(field)) return {SQL_C_BINARY, is_short ? field.size : 0};
  // A character may take two units.
  return {SQL_C_WCHAR, is_short ? (2 * field.size + 1) * sizeof(SQLWCHAR) : 0};
}

}  // namespace lakeload::odbc
