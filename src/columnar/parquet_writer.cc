#include "columnar/parquet_writer.h"

#include <exception>

#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <parquet/metadata.h>

#include "base/error.h"
#include "base/threads.h"

namespace lakeload {
namespace {

std::shared_ptr<parquet::WriterProperties> WriterPropertiesFor(const arrow::Schema& schema, Codec codec) {
  parquet::WriterProperties::Builder builder;
  builder.compression(codec == Codec::kZstd ? arrow::Compression::ZSTD : arrow::Compression::SNAPPY)
      ->enable_store_decimal_as_integer()
      ->write_batch_size(8192)
      ->max_row_group_length(std::numeric_limits<int32_t>::max())
      // A column with more distinct values than this gains little from a dictionary, and pays for trying.
      ->dictionary_pagesize_limit(std::clamp((2 << 20) / schema.num_fields(), 4 << 10, 64 << 10))
      // Every column holds a page in memory, as it does a dictionary.
      ->data_pagesize(std::clamp((16 << 20) / schema.num_fields(), 32 << 10, 512 << 10));
  if (codec == Codec::kQuick)
    builder.compression(arrow::Compression::LZ4)->disable_dictionary()->disable_statistics()->data_pagesize(128 << 10);
  std::shared_ptr<parquet::SchemaDescriptor> leaves;
  Check(parquet::arrow::ToParquetSchema(&schema, *builder.build(), &leaves), ErrorKind::kBadInput,
        "the rows cannot be written as Parquet");
  for (int leaf = 0; leaf < leaves->num_columns(); ++leaf) {
    const parquet::Type::type type = leaves->Column(leaf)->physical_type();
    if (type == parquet::Type::FLOAT || type == parquet::Type::DOUBLE)
      builder.disable_statistics(leaves->Column(leaf)->path());
  }
  return builder.build();
}

}  // namespace

// Keeps the store's own error, which Parquet would flatten into text.
class ParquetWriter::Sink : public arrow::io::OutputStream {
 public:
  explicit Sink(std::unique_ptr<ObjectWriter> output) : output_(std::move(output)) {}

  arrow::Status Write(const void* data, int64_t bytes) override {
    try {
      if (output_) output_->Write({static_cast<const char*>(data), static_cast<size_t>(bytes)});
    } catch (...) {
      failure_ = std::current_exception();
      Abandon();
      return arrow::Status::IOError("the store failed");
    }
    position_ += bytes;
    return arrow::Status::OK();
  }

  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  int64_t position() const { return position_; }
  void Abandon() { output_.reset(); }
  void Publish() { output_->Close(); }

  void RethrowFailure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::unique_ptr<ObjectWriter> output_;
  std::exception_ptr failure_;
  int64_t position_ = 0;
};

ParquetWriter::ParquetWriter(std::unique_ptr<ObjectWriter> output, SchemaPtr schema, Codec codec, bool is_serial)
    : schema_(std::move(schema)), sink_(std::make_shared<Sink>(std::move(output))) {
  auto writer = parquet::arrow::FileWriter::Open(
      *schema_, arrow::default_memory_pool(), sink_, WriterPropertiesFor(*schema_, codec),
      parquet::ArrowWriterProperties::Builder().set_use_threads(!is_serial && CoreCount() > 1)->build());
  Guard(writer.status());
  writer_ = std::move(writer).ValueUnsafe();
}

ParquetWriter::~ParquetWriter() { sink_->Abandon(); }

void ParquetWriter::Guard(const arrow::Status& status) {
  sink_->RethrowFailure();
  Check(status, ErrorKind::kBadInput, "the rows cannot be written as Parquet");
}

void ParquetWriter::Write(const arrow::RecordBatch& batch) {
  for (int index = 0; index < batch.num_columns(); ++index) {
    const arrow::Field& field = *schema_->field(index);
    if (arrow::is_floating(field.type()->id())) floats_[field.name()].Add(*batch.column(index));
  }
  Guard(writer_->WriteRecordBatch(batch));
}

void ParquetWriter::EndRowGroup() { Guard(writer_->NewBufferedRowGroup()); }

void ParquetWriter::Publish() { sink_->Publish(); }

StagedFile ParquetWriter::Close(const Names& key) {
  Guard(writer_->AddKeyValueMetadata(arrow::key_value_metadata({kSparkVersionKey}, {"3.1.0"})));
  Guard(writer_->Close());
  const parquet::FileMetaData& footer = *writer_->metadata();
  return {.rows = footer.num_rows(),
          .bytes = sink_->position(),
          .columns = schema_->field_names(),
          .statistics = StatisticsJson(footer, *schema_, key, floats_)};
}

}  // namespace lakeload
