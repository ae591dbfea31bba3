#pragma once

#include "source/capture/database.h"
#include "source/odbc/connection.h"

namespace lakeload::odbc {

// Types beyond the standard's, by their vendors' numbers.
inline constexpr SQLSMALLINT kSqlServerClr = -151;
inline constexpr SQLSMALLINT kSqlServerXml = -152;
inline constexpr SQLSMALLINT kSqlServerTime = -154;
inline constexpr SQLSMALLINT kSqlServerOffsetTime = -155;
inline constexpr SQLSMALLINT kDb2Boolean = 16;
inline constexpr SQLSMALLINT kDb2Graphic = -95;
inline constexpr SQLSMALLINT kDb2VarGraphic = -96;
inline constexpr SQLSMALLINT kDb2LongGraphic = -97;
inline constexpr SQLSMALLINT kDb2Blob = -98;
inline constexpr SQLSMALLINT kDb2Clob = -99;
inline constexpr SQLSMALLINT kDb2DbClob = -350;
inline constexpr SQLSMALLINT kDb2DecFloat = -360;
inline constexpr SQLSMALLINT kDb2Xml = -370;

// The column that the driver's word alone would give.
capture::Column ColumnOf(const Field& field);

// How a driver is to hand over a column's values. Decimals and times come as text, which no driver needs to round.
struct Transfer {
  SQLSMALLINT c_type = SQL_C_WCHAR;
  size_t bytes = 0;  // The most that a value takes, with its terminator. Zero for a long one.
  bool is_decimal = false;
};
Transfer TransferOf(const Field& field);

}  // namespace lakeload::odbc
