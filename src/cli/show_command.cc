#include "cli/show_command.h"

#include "base/error.h"
#include "base/log.h"
#include "cli/named_tables.h"
#include "cli/row_printer.h"

namespace lakeload {
namespace {

constexpr int64_t kRowsInATable = 20;

void ListTables(const ShowRequest& request, Destination& destination) {
  arrow::StringBuilder names;
  arrow::Int64Builder rows;
  arrow::Int64Builder versions;
  const std::vector<TableListing> tables = destination.ListTables();
  if (tables.empty()) return Info("there are no tables in {}", destination.Describe());
  for (const TableListing& table : tables) {
    if (names.length() == request.limit) break;
    Check(names.Append(table.name.ToString()));
    Check(rows.AppendOrNull(table.rows));
    Check(versions.AppendOrNull(table.version));
  }
  const SchemaPtr schema =
      arrow::schema({{"table", arrow::utf8()}, {"rows", arrow::int64()}, {"version", arrow::int64()}});
  const arrow::ArrayVector columns = {Unwrap(names.Finish()), Unwrap(rows.Finish()), Unwrap(versions.Finish())};
  const std::unique_ptr<RowPrinter> printer = NewRowPrinter(request.format, /*shows_types=*/false);
  printer->Print(*arrow::RecordBatch::Make(schema, columns[0]->length(), columns));
  printer->Finish();
}

}  // namespace

void RunShow(const ShowRequest& request, Destination& destination) {
  if (request.table.empty()) return ListTables(request, destination);
  const TableName name = TableName::Parse(request.table, destination.default_schema());
  const std::unique_ptr<Table> table = destination.OpenTable(name);
  if (!table->Refresh()) FailNoSuchTable(name, destination);

  const bool is_for_people = request.format == "table";
  const std::optional<int64_t> limit = is_for_people ? request.limit.value_or(kRowsInATable) : request.limit;
  const std::unique_ptr<RowPrinter> printer = NewRowPrinter(request.format, /*shows_types=*/true);
  int64_t printed = 0;
  table->Scan(request.version, limit, [&](const BatchPtr& rows) {
    printer->Print(*rows);
    printed += rows->num_rows();
  });
  printer->Finish();
  if (!is_for_people) return;
  const int64_t rows = printed < limit ? printed : table->CountRows(request.version);
  PrintResult(std::format("({}{})\n", printed < rows ? WithCommas(printed) + " of " : "", Counted(rows, "row")));
}

}  // namespace lakeload
