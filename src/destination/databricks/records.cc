#include "destination/databricks/records.h"

#include "base/error.h"
#include "destination/databricks/sql_text.h"
#include "destination/databricks/table_sql.h"

namespace lakeload::databricks {
namespace {

// A statement holds 16 MiB, and one more row must fit.
constexpr size_t kRecordBytesInAStatement = 2 << 20;
constexpr int64_t kRecordsInAStatement = 1000;

void PrepareRecordTable(Catalog& catalog, const Names& path, const arrow::Schema& schema) {
  const std::optional<TableInfo> table = catalog.Describe(path);
  if (!table) return catalog.Create(CreateTableStatement(path, schema, {}, {{kCreatedProperty, "true"}}), path);
  if (const arrow::FieldVector missing = MissingColumns(path, *table, schema.fields()); !missing.empty()) {
    Fail(ErrorKind::kRefused, "{} is not as lakeload makes it, with a column {}. Rename it", Join(path, "."),
         missing[0]->name());
  }
}

// The time lets the warehouse pass over the files of earlier rows.
std::string MergeOfRecords(const Names& path, const arrow::Schema& schema, const Names& rows,
                           const std::string& earliest) {
  const auto name_of = [](const FieldPtr& field) { return QuoteName(field->name()); };
  const std::string columns = QuoteNames(schema.fields());
  const std::string values = Listed(
      schema.fields(), [&](const FieldPtr& field) { return ReadLiteral("s." + name_of(field), *field->type()); });
  return std::format(
      "MERGE INTO {0} AS t\nUSING (SELECT * FROM VALUES\n{1}\nAS v({2})) AS s\nON t.{3} = s.{3} AND t.{4} >= {5}\n"
      "WHEN NOT MATCHED THEN INSERT ({2}) VALUES ({6})",
      QuotePath(path), Join(rows, ",\n"), columns, name_of(schema.field(0)), name_of(schema.field(1)),
      ReadLiteral(earliest, *schema.field(1)->type()), values);
}

}  // namespace

void MergeRecords(Catalog& catalog, const Records& records) {
  const Names path = catalog.PathOf(records.table);
  const arrow::RecordBatch& batch = *records.rows;
  PrepareRecordTable(catalog, path, *batch.schema());
  const arrow::TimestampArray times(batch.column_data(1));
  for (int64_t row = 0; row < batch.num_rows();) {
    Names rows;
    int64_t earliest = row;
    for (size_t bytes = 0;
         row < batch.num_rows() && bytes < kRecordBytesInAStatement && std::ssize(rows) < kRecordsInAStatement; ++row) {
      const auto literal = [row](const ArrayPtr& column) { return LiteralOf(*column, row); };
      bytes += rows.emplace_back(std::format("({})", Listed(batch.columns(), literal))).size();
      if (times.Value(row) < times.Value(earliest)) earliest = row;
    }
    catalog.warehouse().Run(MergeOfRecords(path, *batch.schema(), rows, LiteralOf(times, earliest)),
                            "write " + Join(path, "."), {{"lakeload_table", Join(path, ".")}});
  }
}

}  // namespace lakeload::databricks
