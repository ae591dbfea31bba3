#include "source/driver/batch_filler.h"

#include <cmath>

#include <arrow/util/string.h>
#include <arrow/util/utf8.h>

namespace lakeload::driver {
namespace {

constexpr size_t kBatchBytes = 4 << 20;
// Arrow's offsets have 31 bits.
constexpr size_t kLongestValue = (size_t{1} << 31U) - 2 * kBatchBytes;
constexpr size_t kShownBytes = 32;

// The fewest digits that give the same number again.
template <typename Real>
std::string RealText(Real value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  return std::format("{}", value);
}

}  // namespace

std::string HexOf(std::string_view bytes) { return Lower(arrow::HexEncode(bytes)); }

BatchFiller::BatchFiller(const capture::Relation& relation, const capture::TakeBatch& take)
    : relation_(relation), take_(take), schema_(relation.Schema()), bad_values_(relation) {
  arrow::util::InitializeUTF8();
  Restart();
}

void BatchFiller::Restart() {
  builders_.clear();
  for (const FieldPtr& field : schema_->fields())
    builders_.emplace_back(field->type(), TextRules{.allows_leading_zeros = true});
  rows_ = 0;
  bytes_ = 0;
}

void BatchFiller::AddText(size_t column, std::string_view text) {
  ColumnBuilder& builder = builders_[column];
  if (builder.id() != arrow::Type::STRING) {
    if (const auto number = ShortNumber::Parse(text); number && builder.TryToAppend(*number)) return;
  }
  if (!arrow::util::ValidateUTF8(text))
    relation_.FailValue(column, HexOf(text.substr(0, kShownBytes)), "is the start, in hex, of text that is not UTF-8");
  if (text.size() > kLongestValue) relation_.FailValue(column, text, "is longer than 2 GB");
  bytes_ += text.size();
  if (const Misfit misfit = builder.AppendText(text)) relation_.FailValue(column, text, misfit);
}

void BatchFiller::AddBytes(size_t column, std::string_view bytes) {
  if (id(column) == arrow::Type::STRING) return AddText(column, HexOf(bytes));
  if (id(column) != arrow::Type::BINARY || bytes.size() > kLongestValue) {
    relation_.FailValue(column, HexOf(bytes.substr(0, kShownBytes)),
                        "is the start, in hex, of bytes that the column cannot hold");
  }
  bytes_ += bytes.size();
  builders_[column].AppendString(bytes);
}

void BatchFiller::AddInteger(size_t column, int64_t value) {
  const arrow::Type::type type = id(column);
  if (type == arrow::Type::INT64) return AddStored(column, value);
  if (type == arrow::Type::INT32 && std::in_range<int32_t>(value))
    return AddStored(column, static_cast<int32_t>(value));
  if (type == arrow::Type::INT16 && std::in_range<int16_t>(value))
    return AddStored(column, static_cast<int16_t>(value));
  if (type == arrow::Type::INT8 && std::in_range<int8_t>(value)) return AddStored(column, static_cast<int8_t>(value));
  const std::string text = std::to_string(value);
  if (type == arrow::Type::DOUBLE && static_cast<Int128>(static_cast<double>(value)) != value)
    relation_.FailValue(column, text, "would be rounded");
  AddText(column, text);
}

void BatchFiller::AddReal(size_t column, double value) {
  id(column) == arrow::Type::DOUBLE ? AddStored(column, value) : AddText(column, RealText(value));
}

void BatchFiller::AddReal(size_t column, float value) {
  id(column) == arrow::Type::FLOAT ? AddStored(column, value) : AddText(column, RealText(value));
}

void BatchFiller::EndRow() {
  ++rows_;
  bytes_ += builders_.size() * sizeof(int64_t);
  if (bytes_ >= kBatchBytes) Flush();
}

void BatchFiller::Flush() {
  if (rows_ == 0) return;
  arrow::ArrayVector arrays;
  for (ColumnBuilder& builder : builders_) arrays.push_back(builder.Finish());
  const BatchPtr batch = arrow::RecordBatch::Make(schema_, rows_, std::move(arrays));
  Restart();
  take_(bad_values_.AddTo(batch));
}

}  // namespace lakeload::driver
