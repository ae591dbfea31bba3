#include "cli/row_printer.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "columnar/value_text.h"

namespace lakeload {
namespace {

class JsonLinesPrinter : public RowPrinter {
 public:
  void Print(const arrow::RecordBatch& batch) override {
    const arrow::StructArray rows(arrow::struct_(batch.schema()->fields()), batch.num_rows(), batch.columns());
    std::string text;
    for (int64_t row = 0; row < rows.length(); ++row) {
      AppendValueJson(rows, row, text);
      text += '\n';
    }
    PrintResult(text);
  }
};

// NULL is an empty field, and an empty string a quoted one, as the CSV reader has it.
class CsvPrinter : public RowPrinter {
 public:
  void Print(const arrow::RecordBatch& batch) override {
    std::string text;
    const auto end_field = [&](int column) { text += column + 1 < batch.num_columns() ? ',' : '\n'; };
    for (int column = 0; !has_header_ && column < batch.num_columns(); end_field(column++)) {
      AppendField(batch.column_name(column), text);
    }
    has_header_ = true;
    const arrow::ArrayVector& columns = batch.columns();
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      for (int column = 0; column < batch.num_columns(); end_field(column++)) {
        if (columns[column]->IsValid(row)) AppendField(ValueText(*columns[column], row), text);
      }
    }
    PrintResult(text);
  }

 private:
  static void AppendField(const std::string& value, std::string& text) {
    const bool needs_quotes = value.empty() || value.find_first_of(",\"\r\n") != std::string::npos;
    text += needs_quotes ? Quoted(value, '"') : value;
  }

  bool has_header_ = false;
};

class TablePrinter : public RowPrinter {
 public:
  explicit TablePrinter(bool shows_types) : shows_types_(shows_types) {}

  void Print(const arrow::RecordBatch& batch) override {
    columns_.resize(batch.num_columns());
    for (int index = 0; index < batch.num_columns(); ++index) {
      Column& column = columns_[index];
      const ArrayPtr values = batch.column(index);
      if (column.cells.empty()) {
        column.is_number = arrow::is_numeric(values->type_id()) || arrow::is_decimal(values->type_id());
        column.Add(batch.column_name(index));
        if (shows_types_) column.Add(TypeName(*values->type()));
      }
      for (int64_t row = 0; row < values->length(); ++row)
        column.Add(values->IsNull(row) ? "NULL" : ValueText(*values, row));
    }
  }

  void Finish() override {
    for (Column& column : columns_)
      column.cells.emplace(column.cells.begin() + (shows_types_ ? 2 : 1), column.width, '-');
    std::string text;
    for (size_t row = 0; row < columns_.front().cells.size(); ++row) {
      Names cells;
      for (const Column& column : columns_) {
        const std::string padding(column.width - CountCodePoints(column.cells[row]), ' ');
        cells.push_back(column.is_number ? padding + column.cells[row] : column.cells[row] + padding);
      }
      const std::string line = Join(cells, "  ");
      text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    }
    PrintResult(text);
  }

 private:
  struct Column {
    Names cells;
    size_t width = 0;
    bool is_number = false;

    void Add(std::string_view value) {
      std::string& cell = cells.emplace_back(Excerpt(value));
      std::ranges::replace_if(cell, [](unsigned char c) { return c < ' '; }, ' ');
      width = std::max(width, CountCodePoints(cell));
    }
  };

  bool shows_types_;
  std::vector<Column> columns_;
};

}  // namespace

std::unique_ptr<RowPrinter> NewRowPrinter(std::string_view format, bool shows_types) {
  if (format == "jsonl") return std::make_unique<JsonLinesPrinter>();
  if (format == "csv") return std::make_unique<CsvPrinter>();
  return std::make_unique<TablePrinter>(shows_types);
}

}  // namespace lakeload
