#include "delta/data_files.h"

#include "columnar/row_encoding.h"

namespace lakeload::delta {

int64_t DataFiles::Read(const AddFile& file, SchemaPtr columns,
                        const std::function<void(const BatchPtr&, int64_t)>& take, GroupFilter wants) const {
  RowReader reader = Open(file);
  reader.Select(std::move(columns), std::move(wants));
  while (const BatchPtr batch = reader.Next()) take(batch, reader.first_row());
  return reader.rows();
}

int64_t DataFiles::CountRows(const Files& files) const {
  int64_t rows = 0;
  for (const AddFile& file : files) {
    const int64_t recorded = file.RecordedRows();
    const int64_t deleted = file.deleted_rows();
    rows += deleted >= 0 && deleted <= recorded ? recorded - deleted : Open(file).rows();
  }
  return rows;
}

ColumnRange DataFiles::RangeOf(const AddFile& file, const FieldPtr& column) const {
  if (file.is_plain()) return lakeload::RangeOf(file.Statistics(), *column);
  if (!layout_.IsInLog(file, column->name())) return lakeload::RangeOf(file.Statistics(), *layout_.Stored(column));
  const ArrayPtr value = layout_.PartitionValue(file, column);
  const std::string encoded = EncodedRow({&value, 1}, 0);
  return {.lowest = encoded, .highest = encoded, .may_have_null = value->IsNull(0)};
}

std::string DataFiles::PartitionOf(const AddFile& file) const {
  std::string encoded;
  for (const FieldPtr& column : layout_.partition_columns())
    EncodeValue(*layout_.PartitionValue(file, column), 0, encoded);
  return encoded;
}

}  // namespace lakeload::delta
