#include "source/capture/row_digests.h"

#include <arrow/util/byte_size.h>
#include <xxhash.h>

#include "columnar/arrays.h"
#include "columnar/row_encoding.h"

namespace lakeload::capture {
namespace {

constexpr int64_t kDigestGroupBytes = 8 << 20;

class ScratchWriter : public ObjectWriter {
 public:
  explicit ScratchWriter(std::shared_ptr<PosixFile> file) : file_(std::move(file)) {}

  void Write(std::string_view bytes) override { file_->Write(bytes); }
  void Close() override {}

 private:
  std::shared_ptr<PosixFile> file_;
};

}  // namespace

BatchPtr DigestsOf(const arrow::RecordBatch& rows, const Names& key, const Names& nulls_count) {
  std::vector<std::pair<uint64_t, ArrayPtr>> tagged;
  uint64_t presence = 0;  // Of those columns, as a seed. Zero is the same as none.
  for (int column = 0; column < rows.num_columns(); ++column) {
    const std::string& name = rows.column_name(column);
    const uint64_t tag = XXH3_64bits(name.data(), name.size());
    tagged.emplace_back(tag, rows.column(column));
    if (std::ranges::contains(nulls_count, name)) presence += tag;
  }
  std::ranges::stable_sort(tagged, {}, [](const auto& column) { return column.first; });

  std::vector<uint64_t> highs(rows.num_rows());
  std::vector<uint64_t> lows(rows.num_rows());
  std::string bytes;
  for (int64_t row = 0; row < rows.num_rows(); ++row) {
    bytes.clear();
    for (const auto& [tag, values] : tagged) {
      if (values->IsNull(row)) continue;
      bytes.append(reinterpret_cast<const char*>(&tag), sizeof(tag));
      EncodeValue(*values, row, bytes);
    }
    const XXH128_hash_t digest = XXH3_128bits_withSeed(bytes.data(), bytes.size(), presence);
    highs[row] = digest.high64;
    lows[row] = digest.low64;
  }

  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  const auto add = [&](const std::string& name, const ArrayPtr& values) {
    fields.push_back(arrow::field(name, values->type()));
    columns.push_back(values);
  };
  for (const std::string& name : key) add(name, rows.GetColumnByName(name));
  if (key.empty()) add("_lakeload_digest_high", NumbersOf<arrow::Int64Array>(std::move(highs)));
  add("_lakeload_digest", NumbersOf<arrow::Int64Array>(std::move(lows)));
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows.num_rows(), std::move(columns));
}

void DigestWriter::Write(const arrow::RecordBatch& digests) {
  if (digests.num_rows() == 0) return;
  if (!writer_) {
    file_ = PosixFile::Temporary();
    writer_ = std::make_unique<ParquetWriter>(std::make_unique<ScratchWriter>(file_), digests.schema(), Codec::kQuick);
  }
  writer_->Write(digests);
  rows_ += digests.num_rows();
  for (const uint64_t digest : std::span(digests.columns().back()->data()->GetValues<uint64_t>(1), digests.num_rows()))
    sum_ += digest;
  group_bytes_ += arrow::util::TotalBufferSize(digests);
  if (group_bytes_ < kDigestGroupBytes) return;
  writer_->EndRowGroup();
  group_bytes_ = 0;
}

std::shared_ptr<const PosixFile> DigestWriter::Close() {
  if (!writer_) return nullptr;
  writer_->Close();
  std::exchange(writer_, nullptr)->Publish();
  return file_;
}

}  // namespace lakeload::capture
