#include "destination/lake/inheritance.h"

#include <map>

#include "base/error.h"
#include "columnar/arrays.h"

namespace lakeload {
namespace {

SchemaPtr TableOnlyColumns(const MergeJob& job) {
  arrow::FieldVector fields;
  for (const FieldPtr& field : job.table_schema->fields()) {
    if (job.staged_schema->GetFieldIndex(field->name()) < 0) fields.push_back(field);
  }
  return arrow::schema(std::move(fields));
}

}  // namespace

Inheritance::Inheritance(const MergeJob& job, MergeVerdicts& verdicts)
    : columns_(TableOnlyColumns(job)),
      parcel_schema_(Unwrap(columns_->AddField(0, arrow::field("staged row", arrow::uint32())))),
      parcels_(job.staged.size(), job.memory_bytes / 8) {
  ParallelFor(job.stored.size(), job.width(), [&](size_t file) {
    const auto row_of = [](const RowPair& pair) { return int64_t{pair.stored.row}; };
    std::vector<RowPair> pairs = TakeSorted<RowPair>(verdicts.heirs, file, row_of);
    std::erase_if(pairs, [&](const RowPair& pair) { return !verdicts.leaving[file].Has(pair.stored.row); });
    if (pairs.empty()) return;
    job.ReadSome(job.stored[file], columns_, verdicts.leaving[file],
                 [&](const arrow::RecordBatch& batch, int64_t first_row) {
                   Collect(batch, first_row,
                           {std::ranges::lower_bound(pairs, first_row, {}, row_of),
                            std::ranges::lower_bound(pairs, first_row + batch.num_rows(), {}, row_of)});
                 });
  });
}

void Inheritance::Collect(const arrow::RecordBatch& batch, int64_t first_row, std::span<const RowPair> pairs) {
  std::map<uint32_t, std::pair<std::vector<uint32_t>, std::vector<int32_t>>> by_staged_file;
  for (const RowPair& pair : pairs) {
    auto& [heirs, donors] = by_staged_file[pair.staged.file];
    heirs.push_back(pair.staged.row);
    donors.push_back(static_cast<int32_t>(pair.stored.row - first_row));
  }
  for (auto& [file, rows] : by_staged_file) {
    auto& [heirs, donors] = rows;
    arrow::ArrayVector columns = TakeRows(batch, donors)->columns();
    columns.insert(columns.begin(), NumbersOf<arrow::UInt32Array>(std::move(heirs)));
    parcels_.Add(file,
                 SerializeBatch(*arrow::RecordBatch::Make(parcel_schema_, std::ssize(donors), std::move(columns))));
  }
}

Inheritance::Share Inheritance::Take(size_t staged_file, int64_t rows) {
  Share share;
  const BatchPtr all = DeserializeBatches(parcel_schema_, parcels_.Take(staged_file));
  if (!all) return share;
  const auto* heirs = all->column_data(0)->GetValues<uint32_t>(1);
  share.source_of_row_.assign(rows, -1);
  for (int32_t source = 0; source < all->num_rows(); ++source) share.source_of_row_[heirs[source]] = source;
  share.values_ = Unwrap(all->RemoveColumn(0));
  return share;
}

BatchPtr Inheritance::Share::Extend(const arrow::RecordBatch& batch, int64_t first_row) const {
  arrow::FieldVector fields = batch.schema()->fields();
  arrow::ArrayVector columns = batch.columns();
  if (values_) {
    const BatchPtr inherited = TakeRows(*values_, std::span(source_of_row_).subspan(first_row, batch.num_rows()));
    std::ranges::copy(inherited->schema()->fields(), std::back_inserter(fields));
    std::ranges::copy(inherited->columns(), std::back_inserter(columns));
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), batch.num_rows(), std::move(columns));
}

}  // namespace lakeload
