#include "columnar/unchanged_cells.h"

#include "columnar/arrays.h"

namespace lakeload {

void UnchangedCells::Truncate(int64_t rows) {
  for (auto& [column, marked] : rows_by_column_) {
    while (!marked.empty() && marked.back() >= rows) marked.pop_back();
  }
}

BatchPtr UnchangedCells::Finish(const arrow::RecordBatch& rows) const {
  if (rows_by_column_.empty()) return nullptr;
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  for (const auto& [column, marked] : rows_by_column_) {
    std::vector<bool> flags(rows.num_rows());
    for (const int64_t row : marked) {
      if (row < rows.num_rows()) flags[row] = true;
    }
    fields.push_back(arrow::field(rows.column_name(static_cast<int>(column)), arrow::boolean()));
    columns.push_back(BooleansOf(flags));
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows.num_rows(), std::move(columns));
}

}  // namespace lakeload
