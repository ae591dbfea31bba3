#include "columnar/file_series.h"

#include <arrow/util/byte_size.h>

#include "base/error.h"

namespace lakeload {
namespace {

// Sizes of rows in memory; files come to about a fifth of that.
constexpr int64_t kEncodeBytes = 128 << 10;  // Enough to be worth handing to other cores.
constexpr int64_t kRowGroupBytes = 32 << 20;
constexpr int64_t kFileBytes = 256 << 20;

// What a column costs besides its values: in a batch, and in an open file.
constexpr int64_t kBatchColumnBytes = 512;
constexpr int64_t kFileColumnBytes = 128 << 10;

}  // namespace

FileSeries::FileSeries(Store& store, std::string folder, std::function<std::string()> new_name, Names key)
    : store_(store), folder_(std::move(folder)), new_name_(std::move(new_name)), key_(std::move(key)) {}

FileSeries::~FileSeries() {
  writer_.reset();
  if (kept_) return;
  for (const std::string& name : names_) DeleteQuietly(store_, folder_ + "/" + name);
}

void FileSeries::Write(const BatchPtr& rows) {
  if (rows->num_rows() == 0) return;
  if (rows->schema() != schema_) {
    if (schema_ && !schema_->Equals(*rows->schema())) CloseFile();
    schema_ = rows->schema();
  }
  pending_.push_back(rows);
  pending_bytes_ += Unwrap(arrow::util::ReferencedBufferSize(*rows)) + kBatchColumnBytes * rows->num_columns();
  if (pending_bytes_ < kEncodeBytes) return;
  EncodePending();
  if (file_bytes_ >= kFileBytes) CloseFile();
}

void FileSeries::EncodePending() {
  if (pending_.empty()) return;
  if (!writer_) {
    names_.push_back(new_name_());
    writer_ = std::make_unique<ParquetWriter>(store_.Create(folder_ + "/" + names_.back()), schema_);
  } else if (row_group_bytes_ >= kRowGroupBytes) {
    writer_->EndRowGroup();
    row_group_bytes_ = 0;
  }
  writer_->Write(pending_.size() == 1 ? *pending_[0] : *Unwrap(arrow::ConcatenateRecordBatches(pending_)));
  pending_.clear();
  row_group_bytes_ += pending_bytes_;
  file_bytes_ += std::exchange(pending_bytes_, 0);
}

void FileSeries::CloseFile() {
  EncodePending();
  if (!writer_) return;
  files_.push_back(writer_->Close(key_));
  files_.back().path = names_.back();
  writer_.reset();
  row_group_bytes_ = file_bytes_ = 0;
}

int64_t FileSeries::held_bytes() const {
  return pending_bytes_ + row_group_bytes_ + (writer_ ? kFileColumnBytes * schema_->num_fields() : 0);
}

void FileSeries::ReleaseMemory() { CloseFile(); }

std::vector<StagedFile> FileSeries::Finish() {
  CloseFile();
  return files_;
}

}  // namespace lakeload
