#include "destination/databricks/scan.h"

#include "base/error.h"
#include "columnar/column_builder.h"
#include "destination/databricks/sql_text.h"

namespace lakeload::databricks {
namespace {

// The API's own text for times and bytes is not exact, or not documented.
std::string AsText(const std::string& column, const FieldPtr& field) {
  const std::string name = QuoteName(column);
  if (field && arrow::is_nested(field->type()->id())) return ToJson(name);
  if (field && field->type()->Equals(*TimestampType())) return std::format("unix_micros({})", name);
  return field && field->type()->id() == arrow::Type::BINARY ? std::format("lower(hex({}))", name)
                                                             : std::format("CAST({} AS STRING)", name);
}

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
  const std::string columns =
      Listed(names, [&](const std::string& name) { return AsText(name, FindField(table.schema->fields(), name)); });
  const Statement result = catalog.warehouse().Try(std::format("SELECT {} FROM {}{}", columns, TableAt(path, version),
                                                               limit ? std::format(" LIMIT {}", *limit) : ""));
  if (Lower(result.message).contains("inline byte limit"))
    Fail(ErrorKind::kRefused, "cannot {}: a warehouse returns at most 25 MiB of rows. Ask for fewer with --limit",
         action);
  if (!result.succeeded()) catalog.warehouse().FailFrom(result, action);

  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (const std::string& name : names) {
    const FieldPtr field = FindField(table.schema->fields(), name);
    const bool is_text = !field || arrow::is_nested(field->type()->id()) || field->type()->id() == arrow::Type::BINARY;
    const TypePtr type = is_text ? arrow::utf8() : field->type();
    ColumnBuilder builder(type->Equals(*TimestampType()) ? arrow::int64() : type);
    for (const Statement::Row& row : result.rows) {
      const std::optional<std::string>& text = row.at(arrays.size());
      if (!text) {
        builder.AppendNull();
      } else if (const Misfit misfit = builder.AppendText(*text)) {
        Fail(ErrorKind::kRefused, "cannot {}: \"{}\" in column {} {}", action, Excerpt(*text), name, misfit);
      }
    }
    fields.push_back(arrow::field(name, type));
    arrays.push_back(Unwrap(builder.Finish()->View(type)));
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), std::ssize(result.rows), std::move(arrays));
}

}  // namespace lakeload::databricks
