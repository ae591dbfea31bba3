#include "columnar/parquet_reader.h"

#include <algorithm>
#include <map>
#include <ranges>

#include <arrow/util/byte_size.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/size_statistics.h>
#include <parquet/statistics.h>

#include "base/text.h"
#include "base/threads.h"
#include "base/time_text.h"
#include "columnar/arrays.h"
#include "columnar/cast.h"
#include "columnar/parquet_writer.h"
#include "columnar/row_encoding.h"

namespace lakeload {
namespace {

constexpr int64_t kRowsWorthThreads = 1000;
// The footer may not show how wide the rows are, so the first batch is a small one, to be measured.
constexpr int64_t kFirstBatchRows = 256;

void CollectLeaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const parquet::arrow::SchemaField& child : field.children) CollectLeaves(child, leaves);
}

// Encodings can hide how wide rows are, so each column counts for at least a word and its widest row group decides.
int64_t RowBytesByFooter(const parquet::FileMetaData& metadata, const std::vector<int>& leaves) {
  int64_t row_bytes = 1;
  for (int index = 0; index < metadata.num_row_groups(); ++index) {
    const auto group = metadata.RowGroup(index);
    int64_t bytes = 0;
    for (const int leaf : leaves) {
      const auto chunk = group->ColumnChunk(leaf);
      const auto sizes = chunk->size_statistics();
      bytes +=
          std::max(chunk->total_uncompressed_size(), sizes ? sizes->unencoded_byte_array_data_bytes.value_or(0) : 0);
    }
    row_bytes = std::max(row_bytes, bytes / std::max<int64_t>(group->num_rows(), 1));
  }
  return row_bytes + 8 * std::ssize(leaves);
}

// On average, once dictionaries have been unpacked.
int64_t RowBytesOf(const arrow::RecordBatch& batch) {
  int64_t bytes = BytesInMemory(batch) / std::max<int64_t>(batch.num_rows(), 1);
  for (const std::shared_ptr<arrow::ArrayData>& column : batch.column_data()) {
    if (const auto& values = column->dictionary; values && values->length > 0)
      bytes += arrow::util::TotalBufferSize(*values) / values->length;
  }
  return bytes;
}

}  // namespace

ParquetReader::ParquetReader(std::shared_ptr<arrow::io::RandomAccessFile> file, std::string name, ErrorKind fault)
    : name_(std::move(name)), fault_(fault) {
  parquet::ReaderProperties properties;
  properties.enable_buffered_stream();
  properties.set_buffer_size(64 << 10);
  properties.set_page_checksum_verification(true);
  parquet::ArrowReaderProperties arrow_properties(/*use_threads=*/true);
  arrow_properties.set_pre_buffer(false);
  arrow_properties.set_arrow_extensions_enabled(true);
  // As nanoseconds, the default, Spark's INT96 times wrap after the year 2262.
  arrow_properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);

  const std::string where = name_ + " is not a whole Parquet file";
  parquet::arrow::FileReaderBuilder builder;
  Check(builder.Open(std::move(file), properties), fault_, where);
  file_ = Unwrap(builder.properties(arrow_properties)->Build(), fault_, where);
  Check(file_->GetSchema(&schema_), fault_, where);
  // Arrow gives INT96 no zone, but Spark and Hive, which write it, mean instants.
  for (int index = 0; const parquet::arrow::SchemaField& field : file_->manifest().schema_fields) {
    if (field.is_leaf() &&
        file_->manifest().descr->Column(field.column_index)->physical_type() == parquet::Type::INT96 &&
        field.field->type()->Equals(*TimestampNtzType())) {
      schema_ = Unwrap(schema_->SetField(index, field.field->WithType(TimestampType())));
      instants_.push_back(field.field->name());
    }
    ++index;
  }
  const parquet::FileMetaData& footer = *file_->parquet_reader()->metadata();
  for (int group = 0; group < footer.num_row_groups(); ++group)
    group_starts_.push_back(group_starts_.back() + footer.RowGroup(group)->num_rows());
  if (group_starts_.back() != rows())
    Fail(fault_, "{} is damaged: it holds {} of its {} rows", name_, group_starts_.back(), rows());
}

ParquetReader::ParquetReader(ParquetReader&&) noexcept = default;
ParquetReader::~ParquetReader() = default;

int64_t ParquetReader::rows() const { return file_->parquet_reader()->metadata()->num_rows(); }

Names ParquetReader::NullFreeColumns() const {
  const parquet::FileMetaData& footer = *file_->parquet_reader()->metadata();
  Names names;
  for (const parquet::arrow::SchemaField& field : file_->manifest().schema_fields) {
    const auto is_null_free = [&](int group) {
      const auto statistics = footer.RowGroup(group)->ColumnChunk(field.column_index)->statistics();
      return statistics && statistics->HasNullCount() && statistics->null_count() == 0;
    };
    if (!field.field->nullable() ||
        (field.is_leaf() && std::ranges::all_of(std::views::iota(0, footer.num_row_groups()), is_null_free))) {
      names.push_back(field.field->name());
    }
  }
  return names;
}

bool ParquetReader::LeavesCalendarInDoubt() const {
  constexpr int64_t kDaysFrom1900 = 25'567;
  const parquet::FileMetaData& footer = *file_->parquet_reader()->metadata();
  if (footer.key_value_metadata() && footer.key_value_metadata()->Contains(kSparkVersionKey)) return false;
  for (int leaf = 0; leaf < footer.num_columns(); ++leaf) {
    const parquet::LogicalType& type = *footer.schema()->Column(leaf)->logical_type();
    if (!type.is_date() && !type.is_timestamp()) continue;
    const bool in_millis = type.is_timestamp() && static_cast<const parquet::TimestampLogicalType&>(type).time_unit() ==
                                                      parquet::LogicalType::TimeUnit::MILLIS;
    const int64_t earliest = -kDaysFrom1900 * (type.is_date() ? 1 : kMicrosPerDay / (in_millis ? 1000 : 1));
    for (int group = 0; group < footer.num_row_groups(); ++group) {
      const auto bounds = footer.RowGroup(group)->ColumnChunk(leaf)->statistics();
      if (!bounds) return true;
      if (bounds->HasMinMax() &&
          (type.is_date() ? static_cast<const parquet::Int32Statistics&>(*bounds).min()
                          : static_cast<const parquet::Int64Statistics&>(*bounds).min()) < earliest)
        return true;
    }
  }
  return false;
}

void ParquetReader::ReadAs(SchemaPtr wanted) { wanted_ = std::move(wanted); }

void ParquetReader::FitBatchesTo(int64_t memory_bytes) { memory_bytes_ = memory_bytes; }

ColumnRange ParquetReader::RangeOf(int group, const arrow::Field& column) const {
  const int index = schema_->GetFieldIndex(column.name());
  // Bounds of floats leave NaN out, and those of another type would need a cast.
  if (index < 0 || arrow::is_floating(column.type()->id())) return {};
  const parquet::arrow::SchemaField& field = file_->manifest().schema_fields[index];
  if (!field.is_leaf() || !field.field->type()->Equals(*column.type())) return {};
  const auto bounds =
      file_->parquet_reader()->metadata()->RowGroup(group)->ColumnChunk(field.column_index)->statistics();
  if (!bounds) return {};
  ColumnRange range{.may_have_null = !bounds->HasNullCount() || bounds->null_count() > 0};
  std::shared_ptr<arrow::Scalar> lowest;
  std::shared_ptr<arrow::Scalar> highest;
  if (!bounds->HasMinMax() || !parquet::arrow::StatisticsAsScalars(*bounds, &lowest, &highest).ok() ||
      !lowest->type->Equals(*column.type())) {
    return range;
  }
  EncodeValue(*Unwrap(arrow::MakeArrayFromScalar(*lowest, 1)), 0, range.lowest.emplace());
  EncodeValue(*Unwrap(arrow::MakeArrayFromScalar(*highest, 1)), 0, range.highest.emplace());
  return range;
}

void ParquetReader::KeepToGroup(int group) { Start(group, group + 1); }

void ParquetReader::ChooseLeaves() {
  const auto& fields = file_->manifest().schema_fields;
  std::vector<int>& leaves = leaves_.emplace();
  if (wanted_) {
    std::map<std::string, const parquet::arrow::SchemaField*> by_name;
    for (const auto& field : fields) by_name[Lower(field.field->name())] = &field;
    int found = 0;
    for (const FieldPtr& field : wanted_->fields()) {
      const auto match = by_name.find(Lower(field->name()));
      wanted_at_.push_back(match == by_name.end() ? -1 : found++);
      if (match != by_name.end()) CollectLeaves(*match->second, leaves);
    }
  } else {
    for (const auto& field : fields) CollectLeaves(field, leaves);
  }
  file_->set_use_threads(leaves.size() > 2 && rows() >= kRowsWorthThreads && CoreCount() > 1);
  row_bytes_ = RowBytesByFooter(*file_->parquet_reader()->metadata(), leaves);
  file_->set_batch_size(std::min(RowsPerBatch(), kFirstBatchRows));
}

int64_t ParquetReader::RowsPerBatch() const {
  const int64_t batch_bytes = std::clamp<int64_t>(memory_bytes_ / 16, 4 << 20, 16 << 20);
  return std::clamp<int64_t>(batch_bytes / row_bytes_, 1, 65'536);
}

void ParquetReader::Start(int first_group, int end_group) {
  if (!leaves_) ChooseLeaves();
  const auto groups = std::views::iota(first_group, end_group) | std::ranges::to<std::vector>();
  batches_ = Unwrap(file_->GetRecordBatchReader(groups, *leaves_), fault_, name_);
  next_row_ = group_starts_[first_group];
  end_row_ = group_starts_[end_group];
}

BatchPtr ParquetReader::Shape(const arrow::RecordBatch& batch) const {
  const Origin origin = [this](int64_t row) { return std::format("{}, row {}", name_, next_row_ + row + 1); };
  arrow::ArrayVector columns;
  for (int index = 0; index < wanted_->num_fields(); ++index) {
    const ArrayPtr column =
        wanted_at_[index] < 0 ? std::make_shared<arrow::NullArray>(batch.num_rows()) : batch.column(wanted_at_[index]);
    columns.push_back(CastExactly(column, *wanted_->field(index), {}, origin));
  }
  return arrow::RecordBatch::Make(wanted_, batch.num_rows(), std::move(columns));
}

BatchPtr ParquetReader::Next() {
  if (!batches_) Start(0, file_->num_row_groups());
  BatchPtr batch = Unwrap(batches_->Next(), fault_, name_);
  if (!batch) {
    if (next_row_ != end_row_) Fail(fault_, "{} is damaged: it holds {} of its {} rows", name_, next_row_, rows());
    return nullptr;
  }
  row_bytes_ = std::max(row_bytes_, RowBytesOf(*batch));
  file_->set_batch_size(RowsPerBatch());
  for (const std::string& name : instants_) {
    const int index = batch->schema()->GetFieldIndex(name);
    if (index < 0) continue;
    batch = Unwrap(batch->SetColumn(index, arrow::field(name, TimestampType()),
                                    Unwrap(batch->column(index)->View(TimestampType()))));
  }
  if (wanted_) batch = Shape(*batch);
  next_row_ += batch->num_rows();
  return batch;
}

}  // namespace lakeload
