#include "destination/lake/purge.h"

#include <arrow/array/concatenate.h>

#include "columnar/arrays.h"

namespace lakeload {

RowMask FindPurged(const delta::Log& log, const delta::AddFile& file, const arrow::Schema& table,
                   const VersionPurge& purge, std::atomic<int64_t>& live) {
  arrow::FieldVector fields;
  for (const std::string& name : {purge.column, purge.deleted, purge.deleted_at}) {
    if (!name.empty()) fields.push_back(table.GetFieldByName(name));
  }
  ParquetReader reader = log.OpenData(file);
  reader.ReadAs(arrow::schema(std::move(fields)));
  RowMask purged(reader.rows());
  const auto older = purge.OlderVersions();
  int64_t first_row = 0;
  int64_t live_here = 0;
  for (; const BatchPtr batch = reader.Next(); first_row += batch->num_rows()) {
    const arrow::Int64Array versions(batch->column_data(0));
    const auto flags = std::static_pointer_cast<arrow::BooleanArray>(batch->GetColumnByName(purge.deleted));
    const ArrayPtr times = batch->GetColumnByName(purge.deleted_at);
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      if (flags && flags->IsValid(row) ? flags->Value(row) : times && times->IsValid(row)) continue;
      if (versions.IsNull(row)) continue;
      ++live_here;
      const auto holds = [&](const auto& range) {
        return versions.Value(row) >= range.first && versions.Value(row) <= range.second;
      };
      if (std::ranges::any_of(older, holds)) purged.Set(first_row + row);
    }
  }
  live += live_here;
  return purged;
}

BatchPtr MarkPurged(const arrow::RecordBatch& batch, int64_t first_row, const RowMask& purged,
                    const VersionPurge& purge) {
  // Each mark is put after its column's last row, and taken from there.
  const auto count = static_cast<int32_t>(batch.num_rows());
  std::vector<int32_t> sources(count);
  for (int32_t row = 0; row < count; ++row) sources[row] = purged.Has(first_row + row) ? count : row;
  arrow::ArrayVector columns = batch.columns();
  for (const auto& [name, mark] :
       {std::pair(purge.deleted, std::string("true")), std::pair(purge.deleted_at, purge.time)}) {
    if (const int index = batch.schema()->GetFieldIndex(name); index >= 0) {
      const ArrayPtr with_mark =
          Unwrap(arrow::Concatenate({columns[index], ValueOfText(mark, *batch.schema()->field(index))}));
      columns[index] = TakeRows(*with_mark, sources);
    }
  }
  return arrow::RecordBatch::Make(batch.schema(), count, std::move(columns));
}

}  // namespace lakeload
