#include "source/sqlite/values.h"

#include <re2/re2.h>

#include "source/driver/dialect.h"
#include "source/sqlite/connection.h"

namespace lakeload::sqlite {
namespace {

// Null if the name does not say. The first four rules are SQLite's own for affinity, in its order.
TypePtr TypeOfDeclared(const std::string& declared) {
  if (declared.contains("INT")) return arrow::int64();
  if (declared.contains("CHAR") || declared.contains("CLOB") || declared.contains("TEXT")) return arrow::utf8();
  if (declared.contains("BLOB")) return arrow::binary();
  if (declared.contains("REAL") || declared.contains("FLOA") || declared.contains("DOUB")) return arrow::float64();
  if (declared.contains("BINARY")) return arrow::binary();
  if (declared.starts_with("BOOL")) return arrow::boolean();
  if (declared == "DATE") return arrow::date32();
  if (declared.contains("DATETIME") || declared.starts_with("TIMESTAMP")) return TimestampType();
  static const re2::RE2 decimal(R"((?:DECIMAL|NUMERIC)\s*\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\))");
  int precision = 0;
  std::optional<int> scale;
  if (re2::RE2::FullMatch(declared, decimal, &precision, &scale))
    return driver::DecimalType(precision, scale.value_or(0));
  return nullptr;
}

void AddBlob(driver::BatchFiller& filler, size_t column, sqlite3_value* value) {
  const auto* start = static_cast<const char*>(sqlite3_value_blob(value));
  const std::string_view bytes = start == nullptr ? "" : std::string_view(start, sqlite3_value_bytes(value));
  if (filler.id(column) != arrow::Type::STRING) return filler.AddBytes(column, bytes);
  const capture::Column& described = filler.relation().columns[column];
  if (!described.as_text && !described.is_spelled_out) return filler.AddText(column, bytes);
  // SQLite's own spelling tells it from the text that the column may hold too.
  filler.AddText(column, std::format("X'{}'", Upper(driver::HexOf(bytes))));
}

}  // namespace

capture::Column ColumnOf(std::string name, const std::string& declared) {
  const TypePtr type = TypeOfDeclared(Upper(declared));
  return {.name = std::move(name),
          .type = type ? type : arrow::utf8(),
          .declared = declared.empty() ? "no type" : declared,
          .is_spelled_out = !type};
}

void AddValue(driver::BatchFiller& filler, size_t column, sqlite3_value* value) {
  const arrow::Type::type type = filler.id(column);
  const int stored = sqlite3_value_type(value);
  if (stored == SQLITE_NULL) return filler.AddNull(column);
  if (stored == SQLITE_BLOB) return AddBlob(filler, column, value);
  if (stored == SQLITE_TEXT) {
    const std::string_view text = TextOf(value);
    if (type == arrow::Type::BINARY) return filler.AddBytes(column, text);
    if (type == arrow::Type::INT64 || type == arrow::Type::DOUBLE)
      filler.relation().FailValue(column, text, "is text, not a number");
    return filler.AddText(column, text);
  }
  if (type == arrow::Type::DATE32 || type == arrow::Type::TIMESTAMP) {
    filler.relation().FailValue(column, TextOf(value),
                                "is a number, and nothing says whether it counts days, seconds or milliseconds");
  }
  if (type == arrow::Type::BINARY) filler.relation().FailValue(column, TextOf(value), "is a number, not bytes");
  if (stored == SQLITE_INTEGER) return filler.AddInteger(column, sqlite3_value_int64(value));
  filler.AddReal(column, sqlite3_value_double(value));
}

}  // namespace lakeload::sqlite
