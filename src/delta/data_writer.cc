#include "delta/data_writer.h"

#include <ranges>

#include <arrow/util/byte_size.h>

#include "base/error.h"
#include "base/ids.h"
#include "base/threads.h"
#include "columnar/arrays.h"
#include "columnar/row_encoding.h"

namespace lakeload::delta {
namespace {

constexpr int64_t kHeldColumnBytes = 512;  // What a column of a batch costs besides its values.
constexpr int64_t kBytesPerOpenFile = 32 << 20;

// Readers take the values from the log, so the name is only for people, and may be cut to what file systems allow.
std::string PartitionFolder(const std::string& column, const Json& value) {
  constexpr size_t kMaxBytes = 100;
  const std::string text = value.is_null() ? "__HIVE_DEFAULT_PARTITION__" : value.get<std::string>();
  return std::format("{}={}/", PercentEncode(column).substr(0, kMaxBytes), PercentEncode(text).substr(0, kMaxBytes));
}

ArrayPtr ColumnOrNulls(const arrow::RecordBatch& rows, const FieldPtr& column) {
  const ArrayPtr values = rows.GetColumnByName(column->name());
  return values ? values : Unwrap(arrow::MakeArrayOfNull(column->type(), rows.num_rows()));
}

}  // namespace

std::string NewPartName(int number) { return std::format("part-{:05}-{}.parquet", number, NewUuid()); }

DataWriter::DataWriter(const DataFiles& data, Drafts& drafts, Settings settings)
    : data_(data),
      drafts_(drafts),
      settings_(std::move(settings)),
      is_plain_(settings_.form == Form::kPlain || data.layout().is_plain()) {
  if (is_plain_) return;
  arrow::FieldVector stored;
  for (const FieldPtr& column : data.schema()->fields()) {
    if (data.layout().IsPartition(column->name())) continue;
    columns_.push_back(column);
    stored.push_back(data.layout().Stored(column));
  }
  if (settings_.form == Form::kChanges)
    stored.push_back(columns_.emplace_back(arrow::field(kChangeTypeColumn, arrow::utf8())));
  stored_schema_ = arrow::schema(std::move(stored));
  settings_.key = data.layout().StoredNames(settings_.key);
}

BatchPtr DataWriter::AsStored(const arrow::RecordBatch& rows) const {
  arrow::ArrayVector columns;
  for (const auto& [column, stored] : std::views::zip(columns_, stored_schema_->fields()))
    columns.push_back(Renamed(*ColumnOrNulls(rows, column), stored->type()));
  return arrow::RecordBatch::Make(stored_schema_, rows.num_rows(), std::move(columns));
}

DataWriter::Partition& DataWriter::PartitionOf(const std::string& encoded, const arrow::ArrayVector& columns,
                                               int64_t row) {
  const auto [found, is_new] = partitions_.try_emplace(encoded);
  Partition& partition = found->second;
  if (!is_new) return partition;
  if (settings_.form == Form::kChanges) partition.folder = "_change_data/";
  for (const auto& [field, column] : std::views::zip(data_.layout().partition_columns(), columns)) {
    const std::string name = data_.layout().Stored(field)->name();
    partition.values[name] = PartitionText(*column, row);
    partition.folder += PartitionFolder(name, partition.values[name]);
  }
  if (partitions_.size() == 1) Open(partition);
  return partition;
}

void DataWriter::Open(Partition& partition) {
  const auto new_name = [this, &partition, number = 0]() mutable {
    return drafts_.Add(partition.folder + NewPartName(number++));
  };
  partition.series = std::make_unique<FileSeries>(data_.log().store(),
                                                  FileSeries::Settings{data_.log().folder(), new_name, settings_.key});
  partition.series->SetKept(true);
}

void DataWriter::Write(const BatchPtr& rows) {
  if (rows->num_rows() == 0) return;
  if (is_plain_) return Add(PartitionOf("", {}, 0), rows);
  const BatchPtr stored = AsStored(*rows);
  arrow::ArrayVector columns;
  for (const FieldPtr& column : data_.layout().partition_columns()) columns.push_back(ColumnOrNulls(*rows, column));

  std::map<Partition*, std::vector<int32_t>> shares;
  std::vector<int32_t>* share = nullptr;
  std::string encoded;
  std::string previous;
  for (int32_t row = 0; row < rows->num_rows(); ++row) {
    encoded.clear();
    EncodeRow(columns, row, encoded);
    if (share == nullptr || encoded != previous) share = &shares[&PartitionOf(encoded, columns, row)];
    share->push_back(row);
    encoded.swap(previous);
  }
  for (const auto& [partition, own] : shares) Add(*partition, shares.size() == 1 ? stored : TakeRows(*stored, own));
}

void DataWriter::Add(Partition& partition, const BatchPtr& rows) {
  if (partition.series) return partition.series->Write(rows);
  partition.held.push_back(rows);
  held_bytes_ += arrow::util::TotalBufferSize(*rows) + kHeldColumnBytes * rows->num_columns();
  if (held_bytes_ > settings_.memory_bytes / 2) Spill();
}

void DataWriter::Spill() {
  constexpr size_t kBatchesJoined = 8;
  for (Partition& partition : partitions_ | std::views::values) {
    for (const auto some : partition.held | std::views::chunk(kBatchesJoined)) {
      const std::string bytes = SerializeBatch(*Unwrap(arrow::ConcatenateRecordBatches({some.begin(), some.end()})));
      partition.spilled.push_back(scratch_.Append(bytes));
    }
    partition.held.clear();
  }
  held_bytes_ = 0;
}

Files DataWriter::Close(Partition& partition) {
  if (!partition.series) Open(partition);
  for (const ScratchFile::Extent& piece : partition.spilled)
    partition.series->Write(DeserializeBatches(stored_schema_, {scratch_.Read(piece)}));
  for (BatchPtr& rows : partition.held) partition.series->Write(std::exchange(rows, nullptr));
  Files files;
  for (const StagedFile& file : std::exchange(partition.series, nullptr)->Finish()) {
    Json action = AddFile::For(file).action();
    action["partitionValues"] = partition.values;
    files.emplace_back(std::move(action), is_plain_ ? AddFile::Form::kPlain : AddFile::Form::kTable);
  }
  return files;
}

const Files& DataWriter::Finish() {
  std::vector<Partition*> partitions;
  for (Partition& partition : partitions_ | std::views::values) partitions.push_back(&partition);
  std::vector<Files> files(partitions.size());
  const auto width = static_cast<int>(std::clamp<int64_t>(settings_.memory_bytes / kBytesPerOpenFile, 1, CoreCount()));
  ParallelFor(files.size(), width, [&](size_t index) { files[index] = Close(*partitions[index]); });
  std::ranges::move(files | std::views::join, std::back_inserter(files_));
  partitions_.clear();
  return files_;
}

}  // namespace lakeload::delta
