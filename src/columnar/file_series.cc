#include "columnar/file_series.h"

#include <algorithm>

#include "base/error.h"
#include "base/threads.h"
#include "columnar/arrays.h"

namespace lakeload {
namespace {

// Sizes of rows in memory; files come to about a third of that.
constexpr int64_t kRowGroupBytes = 16 << 20;
// A file of marked changes never joins a table, and several are folded faster than one.
constexpr int64_t kMarkedFileBytes = 32 << 20;
constexpr size_t kFilesPublishedAtOnce = 4;

// What a column of a batch costs besides its values.
constexpr int64_t kBatchColumnBytes = 1024;

// The same for a whole open file, whose dictionaries are smaller if it has many columns.
int64_t OpenFileBytes(int64_t columns) { return std::min(columns * (128 << 10), (8 << 20) + columns * (40 << 10)); }

// A column is encoded once it has enough to pay for the call, and for bringing its dictionary into the cache.
constexpr int64_t kEncodedColumnBytes = 16 << 10;
constexpr size_t kBatchesJoinedAtOnce = 4;
constexpr int64_t kLargeBatchBytes = 3 << 20;

}  // namespace

FileSeries::~FileSeries() {
  writer_.reset();
  publishing_.clear();
  if (kept_) return;
  for (const std::string& name : names_) DeleteQuietly(store_, settings_.folder + "/" + name);
}

void FileSeries::Write(const BatchPtr& rows) {
  if (rows->num_rows() == 0) return;
  if (settings_.check) settings_.check(*rows);
  // A thread keeps its stack until it has been waited for, which adds up over many tables.
  while (!publishing_.empty() && publishing_.front().wait_for(std::chrono::seconds(0)) == std::future_status::ready)
    AwaitPublishing(publishing_.size() - 1);
  if (rows->schema() != schema_) {
    if (schema_ && !schema_->Equals(*rows->schema())) CloseFile();
    schema_ = rows->schema();
  }
  pending_.push_back(rows);
  pending_bytes_ += BytesInMemory(*rows);
  if (pending_bytes_ < WorthEncoding()) return JoinSmallBatches();
  EncodePending();
  if (file_bytes_ >= (IsFoldedHere() ? kMarkedFileBytes : settings_.file_bytes)) CloseFile();
}

// No file is opened for less than it would cost itself, which matters when many tables share the memory.
int64_t FileSeries::WorthEncoding() const {
  const int64_t columns = schema_->num_fields();
  return std::min(
      {writer_ ? kEncodedColumnBytes * columns : OpenFileBytes(columns), kRowGroupBytes / 4, settings_.file_bytes});
}

// Small batches come from parsing, which keeps a second core busy, and handing their columns around only slows both.
bool FileSeries::IsWorthThreads() const {
  return pending_bytes_ >= WorthEncoding() && (CoreCount() > 2 || BytesInMemory(*pending_.back()) >= kLargeBatchBytes);
}

void FileSeries::JoinSmallBatches() {
  if (pending_.size() < joined_ + kBatchesJoinedAtOnce) return;
  const arrow::RecordBatchVector small(pending_.end() - kBatchesJoinedAtOnce, pending_.end());
  pending_.resize(joined_++);
  pending_.push_back(Unwrap(arrow::ConcatenateRecordBatches(small)));
}

bool FileSeries::IsFoldedHere() const { return settings_.folds_here && HasMarks(schema_->field_names()); }

void FileSeries::EncodePending() {
  if (pending_.empty()) return;
  if (!writer_) {
    names_.push_back(settings_.new_name());
    writer_ = std::make_unique<ParquetWriter>(store_.Create(settings_.folder + "/" + names_.back()), schema_,
                                              IsFoldedHere() ? Codec::kQuick : settings_.codec,
                                              /*is_serial=*/!IsWorthThreads());
  } else if (row_group_bytes_ >= kRowGroupBytes) {
    writer_->EndRowGroup();
    row_group_bytes_ = 0;
  }
  writer_->Write(pending_.size() == 1 ? *pending_[0] : *Unwrap(arrow::ConcatenateRecordBatches(pending_)));
  pending_.clear();
  joined_ = 0;
  row_group_bytes_ += pending_bytes_;
  file_bytes_ += std::exchange(pending_bytes_, 0);
}

void FileSeries::CloseFile() {
  EncodePending();
  if (!writer_) return;
  files_.push_back(writer_->Close(settings_.key));
  files_.back().path = names_.back();
  AwaitPublishing(kFilesPublishedAtOnce - 1);
  publishing_.push_back(
      RunInBackground([writer = std::move(writer_)]() mutable { std::exchange(writer, nullptr)->Publish(); }));
  row_group_bytes_ = file_bytes_ = 0;
}

void FileSeries::AwaitPublishing(size_t at_most) {
  for (; publishing_.size() > at_most; publishing_.pop_front()) publishing_.front().get();
}

int64_t FileSeries::held_bytes() const {
  const int64_t columns = schema_ ? schema_->num_fields() : 0;
  return pending_bytes_ + row_group_bytes_ + kBatchColumnBytes * columns * std::ssize(pending_) +
         (writer_ ? OpenFileBytes(columns) : 0);
}

void FileSeries::ReleaseMemory() { CloseFile(); }

std::vector<StagedFile> FileSeries::Finish() {
  CloseFile();
  AwaitPublishing(0);
  return files_;
}

}  // namespace lakeload
