#include "load/event_rows.h"

#include "columnar/arrays.h"
#include "columnar/column_builder.h"

namespace lakeload {
namespace {

ArrayPtr NamesOfUnchanged(const ChangeBatch& changes) {
  ColumnBuilder lists(arrow::utf8());
  for (int64_t row = 0; row < changes.rows->num_rows(); ++row) {
    Names names;
    for (int column = 0; changes.unchanged && column < changes.unchanged->num_columns(); ++column) {
      if (arrow::BooleanArray(changes.unchanged->column_data(column)).Value(row))
        names.push_back(changes.unchanged->column_name(column));
    }
    names.empty() ? lists.AppendNull() : lists.AppendString(Join(names, ","));
  }
  return lists.Finish();
}

}  // namespace

std::vector<SourceColumn> EventRows::Widen(std::vector<SourceColumn> columns) const {
  for (const std::string& name : has_positions_ ? Names{"_op", "_position", "_unchanged"} : Names{"_op"})
    columns.push_back({.name = name, .type = arrow::utf8(), .was_expected = true});
  return columns;
}

Layout EventRows::Narrow(Layout layout) {
  schema_ = layout.schema;
  arrow::FieldVector fields = schema_->fields();
  fields.resize(fields.size() - Widen({}).size());
  layout.roles.resize(fields.size());
  layout.schema = source_schema_ = arrow::schema(std::move(fields));
  return layout;
}

ChangeBatch EventRows::RowsOf(const ChangeBatch& changes) const {
  const int64_t count = changes.rows->num_rows();
  ColumnBuilder operations(arrow::utf8());
  for (int64_t row = 0; row < count; ++row)
    operations.AppendString(changes.deletes && changes.deletes->Value(row) ? "D" : "U");
  arrow::ArrayVector columns = changes.rows->columns();
  columns.push_back(operations.Finish());
  if (has_positions_) columns.insert(columns.end(), {changes.positions, NamesOfUnchanged(changes)});
  // A map may send deletes in fewer columns than it sends rows.
  arrow::FieldVector fields = changes.rows->schema()->fields();
  fields.insert(fields.end(), schema_->fields().begin() + source_schema_->num_fields(), schema_->fields().end());
  return {.rows = arrow::RecordBatch::Make(arrow::schema(std::move(fields)), count, std::move(columns)),
          .origin = changes.origin,
          .raw = changes.raw};
}

ChangeBatch EventRows::RowOf(const TruncateEvent& event) const {
  arrow::ArrayVector columns;
  for (const FieldPtr& field : schema_->fields()) columns.push_back(Unwrap(arrow::MakeArrayOfNull(field->type(), 1)));
  columns[source_schema_->num_fields()] = Repeated(arrow::StringScalar("T"), 1);
  columns[source_schema_->num_fields() + 1] = Repeated(arrow::StringScalar(event.position), 1);
  return {.rows = arrow::RecordBatch::Make(schema_, 1, std::move(columns)),
          .origin = [where = event.where](int64_t /*row*/) { return where; }};
}

}  // namespace lakeload
