#include "destination/databricks/scan.h"

#include <arrow/util/string.h>

#include "base/error.h"
#include "columnar/column_builder.h"
#include "destination/databricks/sql_text.h"

namespace lakeload::databricks {
namespace {

// The API's own text for times and bytes is not exact, or not documented.
std::string AsText(const std::string& name, const FieldPtr& field) {
  if (field && arrow::is_nested(field->type()->id())) return ToJson(name);
  if (field && field->type()->Equals(*TimestampType())) return std::format("unix_micros({})", name);
  return field && field->type()->id() == arrow::Type::BINARY ? std::format("lower(hex({}))", name)
                                                             : std::format("CAST({} AS STRING)", name);
}

// JSON would not keep every digit of a decimal.
TypePtr WithDecimalsAsText(const TypePtr& type) {
  arrow::FieldVector members;
  for (const FieldPtr& member : (type->id() == arrow::Type::MAP ? type->field(0)->type() : type)->fields())
    members.push_back(member->WithType(WithDecimalsAsText(member->type())));
  if (type->id() == arrow::Type::LIST) return ListOf(members[0]->type());
  if (type->id() == arrow::Type::MAP) return MapOf(members[0]->type(), members[1]->type());
  return type->id() == arrow::Type::STRUCT       ? arrow::struct_(members)
         : type->id() == arrow::Type::DECIMAL128 ? arrow::utf8()
                                                 : type;
}

Misfit AppendJson(const Json& value, ColumnBuilder& builder) {
  if (value.is_null()) {
    builder.AppendNull();
    return nullptr;
  }
  if (!value.is_structured()) return builder.AppendText(value.is_string() ? value.get<std::string>() : Dump(value));
  int index = 0;
  for (const auto& [key, member] : value.items()) {
    if (builder.id() == arrow::Type::MAP) builder.child(0).AppendString(key);
    const int child = builder.id() == arrow::Type::STRUCT ? index++ : builder.id() == arrow::Type::MAP ? 1 : 0;
    if (const Misfit misfit = AppendJson(member, builder.child(child))) return misfit;
  }
  builder.CloseNested();
  return nullptr;
}

// One column of a result whose values AsText gave.
ArrayPtr ReadColumn(const Statement& result, size_t index, const arrow::Field& field, const std::string& action) {
  ColumnBuilder builder(field.type()->Equals(*TimestampType()) ? arrow::int64() : field.type());
  for (const Statement::Row& row : result.rows) {
    const std::optional<std::string>& text = row.at(index);
    if (!text) {
      builder.AppendNull();
    } else if (builder.id() == arrow::Type::BINARY) {
      std::string bytes(text->size() / 2, '\0');
      // Arrow takes capitals only.
      Check(arrow::ParseHexValues(Upper(*text), reinterpret_cast<uint8_t*>(bytes.data())));
      builder.AppendString(bytes);
    } else if (const Misfit misfit = arrow::is_nested(builder.id()) ? AppendJson(Json::parse(*text), builder)
                                                                    : builder.AppendText(*text)) {
      Fail(ErrorKind::kRefused, "cannot {}: \"{}\" in column {} {}", action, Excerpt(*text), field.name(), misfit);
    }
  }
  return Unwrap(builder.Finish()->View(field.type()));
}

// The column as text from which ReadColumns makes its values again. It must have literals.
std::string ExactText(const FieldPtr& field) {
  const std::string name = QuoteName(field->name());
  return AsText(field->type()->num_fields() > 0
                    ? std::format("CAST({} AS {})", name, SqlType(*WithDecimalsAsText(field->type())))
                    : name,
                field);
}

BatchPtr ReadColumns(const Statement& result, const SchemaPtr& columns, const std::string& action) {
  arrow::ArrayVector arrays;
  for (const FieldPtr& field : columns->fields()) arrays.push_back(ReadColumn(result, arrays.size(), *field, action));
  return arrow::RecordBatch::Make(columns, std::ssize(result.rows), std::move(arrays));
}

bool WasTooLarge(const Statement& result) { return Lower(result.message).contains("inline byte limit"); }

}  // namespace

std::string TableAt(const Names& path, std::optional<int64_t> version) {
  return QuotePath(path) + (version ? std::format(" VERSION AS OF {}", *version) : "");
}

BatchPtr ScanTable(Catalog& catalog, const Names& path, const TableInfo& table, std::optional<int64_t> version,
                   std::optional<int64_t> limit) {
  const std::string action = "read " + Join(path, ".");
  const Names names =
      version ? catalog.warehouse().Run(std::format("SELECT * FROM {} LIMIT 0", TableAt(path, version)), action).columns
              : table.columns;
  const std::string columns = Listed(
      names, [&](const std::string& name) { return AsText(QuoteName(name), FindField(table.schema->fields(), name)); });
  const Statement result = catalog.warehouse().Try(std::format("SELECT {} FROM {}{}", columns, TableAt(path, version),
                                                               limit ? std::format(" LIMIT {}", *limit) : ""));
  if (WasTooLarge(result))
    Fail(ErrorKind::kRefused, "cannot {}: a warehouse returns at most 25 MiB of rows. Ask for fewer with --limit",
         action);
  if (!result.succeeded()) catalog.warehouse().FailFrom(result, action);

  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (const std::string& name : names) {
    const FieldPtr field = FindField(table.schema->fields(), name);
    const bool is_text = !field || arrow::is_nested(field->type()->id()) || field->type()->id() == arrow::Type::BINARY;
    fields.push_back(arrow::field(name, is_text ? arrow::utf8() : field->type()));
    arrays.push_back(ReadColumn(result, arrays.size(), *fields.back(), action));
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), std::ssize(result.rows), std::move(arrays));
}

void FindInTable(Catalog& catalog, const Names& path, const arrow::RecordBatch& keys, const SchemaPtr& columns,
                 const std::function<void(const BatchPtr&)>& take) {
  // The values that are looked up are large, and a result holds 25 MiB.
  constexpr int64_t kKeysAtOnce = 64;
  const std::string action = "read " + Join(path, ".");
  const std::string values = Listed(columns->fields(), [&](const FieldPtr& field) {
    if (!HasLiterals(*field->type()))
      Fail(ErrorKind::kRefused,
           "cannot {}: the key of a row has changed, and its {} cannot be fetched. Have the source send unchanged "
           "values",
           action, field->name());
    return ExactText(field);
  });
  for (const auto rows : std::views::iota(int64_t{0}, keys.num_rows()) | std::views::chunk(kKeysAtOnce)) {
    const auto has_key = [&](int64_t row) {
      return Listed(
          std::views::iota(0, keys.num_columns()),
          [&](int index) {
            return QuoteName(keys.column_name(index)) + " <=> " +
                   ReadLiteral(LiteralOf(*keys.column(index), row), *keys.column(index)->type());
          },
          " AND ");
    };
    const Statement result = catalog.warehouse().Run(
        std::format("SELECT {} FROM {} WHERE {}", values, QuotePath(path), Listed(rows, has_key, " OR ")), action);
    take(ReadColumns(result, columns, action));
  }
}

void ReadInSlices(Catalog& catalog, const Names& path, const SchemaPtr& columns,
                  const std::function<void(const BatchPtr&)>& take) {
  constexpr int64_t kSliceBytes = 12 << 20;
  // A slice that is too large is halved, which does not help one large row, or many copies of a row.
  constexpr int64_t kMostHalvings = 8;
  Warehouse& warehouse = catalog.warehouse();
  const std::string action = "read " + Join(path, ".");
  for (const FieldPtr& field : columns->fields()) {
    if (!HasLiterals(*field->type()))
      Fail(ErrorKind::kRefused, "cannot {}: a warehouse has no exact text for column {}, which is {}", action,
           field->name(), TypeName(*field->type()));
  }
  const int64_t version =
      warehouse.Run(std::format("DESCRIBE HISTORY {} LIMIT 1", QuotePath(path)), action).Count("version").value();
  const std::string table = TableAt(path, version);
  const auto bytes_of = [](const FieldPtr& field) {
    return std::format("coalesce(octet_length({}), 0) + 8", ExactText(field));
  };
  const Statement measured = warehouse.Run(
      std::format("SELECT sum({}) AS bytes FROM {}", Listed(columns->fields(), bytes_of, " + "), table), action);
  const int64_t slices = measured.Count("bytes").value_or(0) / kSliceBytes + 1;
  const std::string values = Listed(columns->fields(), ExactText);
  const std::function<void(int64_t, int64_t)> read = [&](int64_t slice, int64_t of) {
    const Statement result = warehouse.Try(
        std::format("SELECT {0} FROM {1} WHERE pmod(xxhash64({0}), {2}) = {3}", values, table, of, slice));
    if (WasTooLarge(result) && of < slices << kMostHalvings) {
      read(slice, 2 * of);
      return read(slice + of, 2 * of);
    }
    if (!result.succeeded()) warehouse.FailFrom(result, action);
    take(ReadColumns(result, columns, action));
  };
  for (int64_t slice = 0; slice < slices; ++slice) read(slice, slices);
}

}  // namespace lakeload::databricks
