#include "destination/databricks/sql_text.h"

#include "base/error.h"
#include "columnar/value_text.h"

namespace lakeload::databricks {

namespace {

bool HasMap(const arrow::DataType& type) {
  return type.id() == arrow::Type::MAP ||
         std::ranges::any_of(type.fields(), [](const FieldPtr& field) { return HasMap(*field->type()); });
}

}  // namespace

std::string QuoteName(std::string_view name) {
  if (name.contains("${")) {
    Fail(ErrorKind::kRefused,
         "the name \"{}\" holds \"${{\", which a warehouse would take for a variable. Use another name", Excerpt(name));
  }
  return Quoted(name, '`');
}

std::string QuotePath(const Names& parts) { return Listed(parts, QuoteName, "."); }

std::string QuoteNames(const arrow::FieldVector& fields) {
  return Listed(fields, [](const FieldPtr& field) { return QuoteName(field->name()); });
}

std::string QuoteString(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < ' ' || (c == '{' && quoted.ends_with('$'))) {
      quoted += std::format("\\u{:04X}", int{c});
    } else {
      // Two quotes in a row would end one literal and start another.
      if (c == '\'' || c == '\\') quoted += '\\';
      quoted += c;
    }
  }
  return quoted + "'";
}

std::string SqlType(const arrow::DataType& type) {
  switch (type.id()) {
    case arrow::Type::LIST:
      return std::format("ARRAY<{}>", SqlType(*type.field(0)->type()));
    case arrow::Type::MAP:
      return std::format("MAP<{}>", Listed(type.field(0)->type()->fields(),
                                           [](const FieldPtr& part) { return SqlType(*part->type()); }));
    case arrow::Type::STRUCT:
      return std::format("STRUCT<{}>", Listed(type.fields(), [](const FieldPtr& field) {
                           return QuoteName(field->name()) + ": " + SqlType(*field->type());
                         }));
    default:
      return Upper(TypeName(type));
  }
}

std::string LiteralOf(const arrow::Array& array, int64_t row) {
  if (array.IsNull(row)) return "NULL";
  return (array.type_id() == arrow::Type::BINARY ? "X" : "") + QuoteString(ValueText(array, row));
}

bool HasLiterals(const arrow::DataType& type) {
  if (type.id() == arrow::Type::MAP && type.field(0)->type()->field(0)->type()->id() != arrow::Type::STRING)
    return false;
  return std::ranges::all_of(type.fields(), [](const FieldPtr& field) {
    return field->type()->id() != arrow::Type::BINARY && HasLiterals(*field->type());
  });
}

std::string ReadLiteral(const std::string& literal, const arrow::DataType& type) {
  if (!arrow::is_nested(type.id())) return std::format("CAST({} AS {})", literal, SqlType(type));
  if (!HasLiterals(type)) {
    Fail(ErrorKind::kRefused, "a value of the type {} cannot be written into a statement. Stage the load in a volume",
         TypeName(type));
  }
  return std::format("from_json(CAST({} AS STRING), {}, map('mode', 'FAILFAST'))", literal, QuoteString(SqlType(type)));
}

std::string ToJson(const std::string& expression) {
  return std::format(
      "to_json({}, map('ignoreNullFields', 'false', 'timeZone', 'UTC', 'timestampFormat', {}, 'timestampNTZFormat', "
      "{}))",
      expression, QuoteString("yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX"), QuoteString("yyyy-MM-dd'T'HH:mm:ss.SSSSSS"));
}

std::string Comparable(const std::string& expression, const arrow::DataType& type) {
  return HasMap(type) ? ToJson(expression) : expression;
}

std::string GrantStatement(std::string_view privileges, std::string_view kind, const Names& object,
                           std::string_view principal) {
  return std::format("GRANT {} ON {} {} TO {}", privileges, kind, QuotePath(object), QuoteName(principal));
}

}  // namespace lakeload::databricks
