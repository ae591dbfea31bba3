#include "columnar/column_builder.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include <arrow/util/bitmap_generate.h>

#include "base/error.h"
#include "base/log.h"
#include "base/number_text.h"
#include "base/text.h"
#include "base/time_text.h"

namespace lakeload {
namespace {

constexpr std::array<int64_t, 19> kPowersOfTen = [] {
  std::array<int64_t, 19> powers = {1};
  for (size_t index = 1; index < powers.size(); ++index) powers[index] = powers[index - 1] * 10;
  return powers;
}();

constexpr Misfit kNotANumber = "is not a number";
constexpr Misfit kOutOfRange = "is out of range";
constexpr Misfit kLeadingZero = "would lose its leading zero";

}  // namespace

std::string ExplainMisfit(std::string_view value, Misfit misfit, const arrow::Field& column) {
  const std::string type = TypeName(*column.type());
  const std::string advice =
      misfit == kLeadingZero
          ? std::format("If it is a number, say so with --types '{}={}'; if it is a code, the column must be a string",
                        column.name(), type)
          : std::format("Correct the value, or give a new column another type with --types {}=TYPE", column.name());
  return std::format("\"{}\" {}, and the column is {}. {}", Excerpt(value), misfit, type, advice);
}

// Whole pages that are never touched cost no memory, while each move costs a copy.
void ColumnBuilder::Bytes::Grow(int64_t count) {
  capacity_ = length_ + count + 64 + std::min<int64_t>((length_ < (16 << 10) ? 2 : 7) * length_, 1 << 20) + length_ / 2;
  std::unique_ptr<arrow::ResizableBuffer> larger = Unwrap(arrow::AllocateResizableBuffer(capacity_));
  std::copy_n(data_, length_, larger->mutable_data());
  buffer_ = std::move(larger);
  data_ = buffer_->mutable_data();
}

std::shared_ptr<arrow::Buffer> ColumnBuilder::Bytes::Finish() {
  if (!buffer_) Grow(0);
  Check(buffer_->Resize(length_, /*shrink_to_fit=*/false));
  return std::move(buffer_);
}

std::shared_ptr<arrow::Buffer> ColumnBuilder::Bytes::FinishAsBits() const {
  std::shared_ptr<arrow::Buffer> bits = Unwrap(arrow::AllocateEmptyBitmap(length()));
  const uint8_t* byte = data();
  arrow::internal::GenerateBitsUnrolled(bits->mutable_data(), 0, length(), [&] { return *byte++ != 0; });
  return bits;
}

ColumnBuilder::ColumnBuilder(TypePtr type, TextRules rules)
    : type_(std::move(type)),
      id_(type_->id()),
      rules_(rules),
      width_(id_ == arrow::Type::BOOL ? 1 : std::max(type_->byte_width(), 0)) {
  for (const FieldPtr& field : (id_ == arrow::Type::MAP ? type_->field(0)->type() : type_)->fields()) {
    children_.emplace_back(field->type(), rules);
  }
  if (has_offsets()) offsets_.Push(int32_t{0});
}

inline void ColumnBuilder::PushOffset() {
  offsets_.Push(static_cast<int32_t>(children_.empty() ? values_.length() : children_[0].length()));
}

void ColumnBuilder::AppendNull() {
  static constexpr Int128 kZeros = 0;
  if (has_offsets()) {
    PushOffset();
  } else if (width_ > 0) {
    values_.Append(&kZeros, width_);
  } else {
    for (ColumnBuilder& member : children_) member.AppendNull();
  }
  validity_.Push(uint8_t{0});
  ++null_count_;
}

void ColumnBuilder::CloseNested() {
  if (has_offsets()) PushOffset();
  validity_.Push(uint8_t{1});
}

Misfit ColumnBuilder::AppendText(std::string_view text) {
  if (id_ == arrow::Type::STRING) {
    AppendString(text);
    return nullptr;
  }
  if (const Misfit misfit = PushValue(text.starts_with(' ') || text.ends_with(' ') ? Trim(text) : text)) return misfit;
  validity_.Push(uint8_t{1});
  return nullptr;
}

bool ColumnBuilder::TryToAppend(ShortNumber number) {
  if (id_ == arrow::Type::INT64 && number.places == 0) {
    values_.Push(number.digits);
  } else if (id_ == arrow::Type::INT32 && number.places == 0 && std::in_range<int32_t>(number.digits)) {
    values_.Push(static_cast<int32_t>(number.digits));
  } else if (id_ == arrow::Type::DOUBLE && std::abs(number.digits) < kPowersOfTen[15]) {
    // Both are exact as doubles, so the quotient is the nearest one.
    values_.Push(static_cast<double>(number.digits) / static_cast<double>(kPowersOfTen[number.places]));
  } else if (id_ == arrow::Type::DECIMAL128) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(*type_);
    const int64_t shift = decimal.scale() - number.places;
    const int64_t room = decimal.precision() - shift;
    if (shift < 0 || shift > 18 || (room < 18 && std::abs(number.digits) >= kPowersOfTen[room])) return false;
    values_.Push(Int128{number.digits} * kPowersOfTen[shift]);
  } else {
    return false;
  }
  validity_.Push(uint8_t{1});
  return true;
}

bool ColumnBuilder::TryToAppend(bool value) {
  if (id_ != arrow::Type::BOOL) return false;
  values_.Push(value);
  validity_.Push(uint8_t{1});
  return true;
}

inline Misfit ColumnBuilder::PushValue(std::string_view text) {
  switch (id_) {
    case arrow::Type::INT64:
      return PushInteger<int64_t>(text);
    case arrow::Type::INT32:
      return PushInteger<int32_t>(text);
    case arrow::Type::INT16:
      return PushInteger<int16_t>(text);
    case arrow::Type::INT8:
      return PushInteger<int8_t>(text);
    case arrow::Type::DOUBLE:
      return PushFloat<double>(text);
    case arrow::Type::FLOAT:
      return PushFloat<float>(text);
    case arrow::Type::DECIMAL128:
      return PushDecimal(text);
    case arrow::Type::BOOL:
      return PushBoolean(text);
    case arrow::Type::DATE32:
      return PushDate(text);
    case arrow::Type::TIMESTAMP:
      return PushTimestamp(text);
    default:
      return "is a plain value";
  }
}

template <typename Integer>
Misfit ColumnBuilder::PushInteger(std::string_view text) {
  if (!rules_.allows_leading_zeros && HasLeadingZero(text)) return kLeadingZero;
  Integer value = 0;
  if (const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
      error != std::errc() || end != text.end()) {
    const std::optional<NumberText> number = NumberText::Parse(text);
    if (!number) return kNotANumber;
    if (number->places() > 0) return "is not a whole number";
    if (number->whole_digits() > kMaxDecimalDigits) return kOutOfRange;
    value = static_cast<Integer>(number->Scaled(0));
    if (value != number->Scaled(0)) return kOutOfRange;
  }
  values_.Push(value);
  return nullptr;
}

template <typename Float>
Misfit ColumnBuilder::PushFloat(std::string_view text) {
  if (!rules_.allows_leading_zeros && HasLeadingZero(text)) return kLeadingZero;
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Float value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error == std::errc::invalid_argument || end != text.end()) return kNotANumber;
  if (error != std::errc()) return kOutOfRange;
  if (rules_.needs_exact_floats && std::isfinite(value)) {
    const std::string printed = std::format("{}", value);
    if (NumberText::Parse(printed)->Compare(*NumberText::Parse(text)) != 0) {
      return "would be rounded, which could make two keys one";
    }
  }
  values_.Push(value);
  return nullptr;
}

Misfit ColumnBuilder::PushDecimal(std::string_view text) {
  const auto& decimal = static_cast<const arrow::DecimalType&>(*type_);
  if (!rules_.allows_leading_zeros && HasLeadingZero(text)) return kLeadingZero;
  const std::optional<NumberText> number = NumberText::Parse(text);
  if (!number) return kNotANumber;
  if (number->places() > decimal.scale()) return "has too many decimal places";
  if (number->whole_digits() > decimal.precision() - decimal.scale()) return kOutOfRange;
  values_.Push(number->Scaled(decimal.scale()));
  return nullptr;
}

Misfit ColumnBuilder::PushBoolean(std::string_view text) {
  static constexpr std::string_view kFalseThenTrue[] = {"false", "true", "0", "1", "f", "t", "no", "yes", "n", "y"};
  for (size_t index = 0; index < std::size(kFalseThenTrue); ++index) {
    if (EqualsIgnoringCase(text, kFalseThenTrue[index])) {
      values_.Push(static_cast<uint8_t>(index % 2));
      return nullptr;
    }
  }
  return "is neither true nor false";
}

Misfit ColumnBuilder::PushDate(std::string_view text) {
  const std::optional<ParsedTime> time = ParseDateTime(text);
  if (!time) return "is not a date of the form 2026-01-31";
  if (time->micros % kMicrosPerDay != 0 || time->finer_than_micros || time->offset_micros != 0) {
    return "has a time of day";
  }
  values_.Push(static_cast<int32_t>(time->micros / kMicrosPerDay));
  return nullptr;
}

Misfit ColumnBuilder::PushTimestamp(std::string_view text) {
  const std::optional<ParsedTime> time = ParseDateTime(text);
  if (!time) return "is not a time of the form 2026-01-31T23:59:59";
  if (time->has_zone && static_cast<const arrow::TimestampType&>(*type_).timezone().empty()) return "has a time zone";
  if (time->finer_than_micros) {
    if (!rules_.cuts_nanoseconds) return "is finer than the microseconds that Delta stores";
    if (!std::exchange(has_warned_, true)) Warn("some times are cut to microseconds, the finest that Delta stores");
  }
  values_.Push(time->micros);
  return nullptr;
}

void ColumnBuilder::Truncate(int64_t rows) {
  null_count_ -= std::count(validity_.data() + rows, validity_.data() + length(), 0);
  validity_.Truncate(rows);
  int64_t kept = rows;
  if (has_offsets()) {
    kept = reinterpret_cast<const int32_t*>(offsets_.data())[rows];
    offsets_.Truncate((rows + 1) * int64_t{sizeof(int32_t)});
  }
  if (children_.empty()) values_.Truncate(width_ > 0 ? rows * width_ : kept);
  for (ColumnBuilder& member : children_) member.Truncate(kept);
}

ArrayPtr ColumnBuilder::Finish() {
  arrow::BufferVector buffers = {null_count_ > 0 ? validity_.FinishAsBits() : nullptr};
  if (has_offsets()) buffers.push_back(offsets_.Finish());
  if (children_.empty()) buffers.push_back(id_ == arrow::Type::BOOL ? values_.FinishAsBits() : values_.Finish());
  arrow::ArrayDataVector members;
  for (ColumnBuilder& member : children_) members.push_back(member.Finish()->data());
  if (id_ == arrow::Type::MAP) {
    members = {arrow::ArrayData::Make(type_->field(0)->type(), members[0]->length, {nullptr}, members, 0)};
  }
  return arrow::MakeArray(arrow::ArrayData::Make(type_, length(), std::move(buffers), std::move(members), null_count_));
}

}  // namespace lakeload
