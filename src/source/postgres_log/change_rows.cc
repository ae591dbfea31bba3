#include "source/postgres_log/change_rows.h"

#include "columnar/arrays.h"
#include "source/postgres_log/text_values.h"

namespace lakeload::postgres_log {
namespace {

ColumnBuilder& PaddedWithNulls(ColumnBuilder& builder, int64_t rows) {
  while (builder.length() < rows) builder.AppendNull();
  return builder;
}

}  // namespace

ChangeRows::ChangeRows(Plan plan)
    : plan_(std::move(plan)), schema_(plan_.relation.Schema()), bad_values_(plan_.relation) {
  Start();
}

void ChangeRows::Start() {
  values_.clear();
  former_.clear();
  for (const FieldPtr& field : schema_->fields()) {
    values_.emplace_back(field->type());
    former_.emplace_back(field->type());
  }
  unchanged_.assign(values_.size(), {});
  deletes_.clear();
}

void ChangeRows::Add(const RowChange& change, const Stamp& stamp) {
  const auto differs = [&](size_t cell) {
    return change.new_row[cell].kind != Cell::kUnchanged && change.new_row[cell] != change.old_row[cell];
  };
  if (change.operation == 'D') return AddDelete(change, stamp);
  const bool has_moved = !change.old_row.empty() && std::ranges::any_of(plan_.identity, differs);
  if (has_moved) AddDelete(change, stamp);
  AddUpsert(change, stamp, has_moved);
}

void ChangeRows::Append(const Cell& cell, size_t column, ColumnBuilder& builder) {
  if (cell.kind != Cell::kText) return builder.AppendNull();
  bad_values_.Guard(builder, std::ssize(deletes_), [&] {
    if (const Misfit misfit = AppendPrinted(cell.text, builder)) plan_.relation.FailValue(column, cell.text, misfit);
  });
}

void ChangeRows::AddDelete(const RowChange& change, const Stamp& stamp) {
  for (size_t column = 0; column < values_.size(); ++column) {
    const bool is_needed = plan_.key.empty() || std::ranges::contains(plan_.key, column);
    Append(is_needed ? change.old_row[plan_.cell_of[column]] : Cell(), column, values_[column]);
  }
  EndRow(stamp, /*is_delete=*/true);
}

void ChangeRows::AddUpsert(const RowChange& change, const Stamp& stamp, bool has_moved) {
  const int64_t row = std::ssize(deletes_);
  bool lacks_values = false;
  for (size_t column = 0; column < values_.size(); ++column) {
    const size_t at = plan_.cell_of[column];
    const Cell* cell = &change.new_row[at];
    if (cell->kind == Cell::kUnchanged) {
      if (!change.old_row.empty() && change.old_row[at].kind == Cell::kText) {
        cell = &change.old_row[at];
      } else {
        lacks_values = true;
        unchanged_[column].resize(row);
        unchanged_[column].push_back(true);
      }
    }
    Append(*cell, column, values_[column]);
  }
  if (has_moved && lacks_values) {
    for (const size_t column : plan_.key)
      Append(change.old_row[plan_.cell_of[column]], column, PaddedWithNulls(former_[column], row));
  }
  EndRow(stamp, /*is_delete=*/false);
}

void ChangeRows::EndRow(const Stamp& stamp, bool is_delete) {
  deletes_.push_back(is_delete);
  positions_.push_back(stamp.position(is_delete));
  commit_times_.push_back(stamp.commit_micros);
}

capture::Captured ChangeRows::Take() {
  const int64_t rows = std::ssize(deletes_);
  const auto batch_of = [&](std::vector<ColumnBuilder>& builders) {
    arrow::ArrayVector columns;
    for (ColumnBuilder& builder : builders) columns.push_back(PaddedWithNulls(builder, rows).Finish());
    return arrow::RecordBatch::Make(schema_, rows, std::move(columns));
  };
  capture::Captured changes{
      .rows = bad_values_.AddTo(batch_of(values_)),
      .deletes = std::static_pointer_cast<arrow::BooleanArray>(BooleansOf(deletes_)),
      .positions = std::exchange(positions_, {}),
      .commit_times = Unwrap(NumbersOf<arrow::Int64Array>(std::exchange(commit_times_, {}))->View(TimestampType()))};
  if (std::ranges::any_of(former_, &ColumnBuilder::length)) changes.former_rows = batch_of(former_);

  arrow::FieldVector fields;
  arrow::ArrayVector flags;
  for (size_t column = 0; column < unchanged_.size(); ++column) {
    if (unchanged_[column].empty()) continue;
    unchanged_[column].resize(rows);
    fields.push_back(arrow::field(plan_.relation.columns[column].name, arrow::boolean()));
    flags.push_back(BooleansOf(unchanged_[column]));
  }
  if (!flags.empty()) changes.unchanged = arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows, flags);
  Start();
  return changes;
}

}  // namespace lakeload::postgres_log
