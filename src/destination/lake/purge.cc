#include "destination/lake/purge.h"

#include "columnar/arrays.h"

namespace lakeload {

RowMask FindPurged(const delta::DataFiles& data, const delta::AddFile& file, const VersionPurge& purge,
                   std::atomic<int64_t>& live) {
  arrow::FieldVector fields;
  for (const std::string& name : {purge.column, purge.deleted, purge.deleted_at}) {
    if (!name.empty()) fields.push_back(data.schema()->GetFieldByName(name));
  }
  delta::RowReader reader = data.Open(file);
  reader.Select(arrow::schema(std::move(fields)));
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

BatchPtr MarkPurged(const arrow::RecordBatch& rows, const VersionPurge& purge) {
  arrow::ArrayVector columns = rows.columns();
  for (const auto& [name, mark] :
       {std::pair(purge.deleted, std::string("true")), std::pair(purge.deleted_at, purge.time)}) {
    if (const int index = rows.schema()->GetFieldIndex(name); index >= 0)
      columns[index] =
          Repeated(*Unwrap(ValueOfText(mark, *rows.schema()->field(index))->GetScalar(0)), rows.num_rows());
  }
  return arrow::RecordBatch::Make(rows.schema(), rows.num_rows(), std::move(columns));
}

}  // namespace lakeload
