#include "cli/show_command.h"

#include <limits>

#include "base/error.h"
#include "base/log.h"
#include "cli/row_printer.h"

namespace lakeload {
namespace {

constexpr int64_t kRowsInATable = 20;

void ListTables(const ShowRequest& request, Destination& destination) {
  arrow::StringBuilder names;
  arrow::Int64Builder rows;
  arrow::Int64Builder versions;
  for (const TableName& name : destination.ListTables()) {
    if (names.length() == request.limit) break;
    Check(names.Append(name.ToString()));
    try {
      const std::unique_ptr<Table> table = destination.OpenTable(name);
      const int64_t version = table->Refresh().value().version;
      Check(rows.Append(table->CountRows(std::nullopt)));
      Check(versions.Append(version));
    } catch (const Error& error) {
      Warn("{}", error.what());
      Check(rows.AppendNull());
      Check(versions.AppendNull());
    }
  }
  if (names.length() == 0) return Info("there are no tables in {}", destination.Describe());
  const SchemaPtr schema =
      arrow::schema({{"table", arrow::utf8()}, {"rows", arrow::int64()}, {"version", arrow::int64()}});
  const arrow::ArrayVector columns = {Unwrap(names.Finish()), Unwrap(rows.Finish()), Unwrap(versions.Finish())};
  const std::unique_ptr<RowPrinter> printer = NewRowPrinter(request.format, /*shows_types=*/false);
  printer->Print(*arrow::RecordBatch::Make(schema, columns[0]->length(), columns));
  printer->Finish();
}

}  // namespace

void FailNoSuchTable(const TableName& name, Destination& destination) {
  Names known;
  for (const TableName& table : destination.ListTables()) known.push_back(table.ToString());
  const std::string listed = known.size() > 20 ? "`lakeload show` lists those there" : "It has: " + Join(known);
  Fail(ErrorKind::kUsage, "there is no table {} in {}. {}", name.ToString(), destination.Describe(),
       known.empty() ? "It has none at all: check --dest" : listed);
}

void RunShow(const ShowRequest& request, Destination& destination) {
  if (request.table.empty()) return ListTables(request, destination);
  const TableName name = TableName::Parse(request.table);
  const std::unique_ptr<Table> table = destination.OpenTable(name);
  if (!table->Refresh()) FailNoSuchTable(name, destination);

  const bool is_for_people = request.format == "table";
  const int64_t limit = request.limit.value_or(is_for_people ? kRowsInATable : std::numeric_limits<int64_t>::max());
  const std::unique_ptr<RowPrinter> printer = NewRowPrinter(request.format, /*shows_types=*/true);
  int64_t printed = 0;
  table->Scan(request.version, [&](const BatchPtr& batch) {
    const BatchPtr rows = batch->Slice(0, limit - printed);
    printer->Print(*rows);
    printed += rows->num_rows();
    return printed < limit;
  });
  printer->Finish();
  if (!is_for_people) return;
  const int64_t rows = printed < limit ? printed : table->CountRows(request.version);
  PrintResult(std::format("({}{})\n", printed < rows ? WithCommas(printed) + " of " : "", Counted(rows, "row")));
}

}  // namespace lakeload
