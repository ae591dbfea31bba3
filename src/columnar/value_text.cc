#include "columnar/value_text.h"

#include <cmath>
#include <format>

#include "base/error.h"
#include "base/number_text.h"
#include "base/text.h"
#include "base/time_text.h"

namespace lakeload {
namespace {

template <typename ArrayType>
auto ValueAt(const arrow::Array& array, int64_t row) {
  return static_cast<const ArrayType&>(array).GetView(row);
}

template <typename Float>
std::string FloatText(Float value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  return std::format("{}", value);
}

std::string DecimalText(std::string unscaled, const arrow::DataType& type) {
  const int scale = static_cast<const arrow::DecimalType&>(type).scale();
  if (scale <= 0) return unscaled == "0" ? unscaled : unscaled.append(-scale, '0');
  const int sign = unscaled.starts_with('-') ? 1 : 0;
  unscaled.insert(sign, std::max<int64_t>(scale + 1 + sign - std::ssize(unscaled), 0), '0');
  return unscaled.insert(unscaled.size() - scale, ".");
}

std::string TimestampText(int64_t ticks, const arrow::TimestampType& type) {
  static constexpr int64_t kNanosPerTick[] = {1'000'000'000, 1'000'000, 1'000, 1};
  const Int128 nanos = Int128{ticks} * kNanosPerTick[type.unit()];
  const auto below_micros = static_cast<int>((nanos % 1000 + 1000) % 1000);
  const Int128 wide_micros = (nanos - below_micros) / 1000;
  const auto micros = static_cast<int64_t>(wide_micros);
  if (micros != wide_micros || !IsInCalendar(micros)) return std::format("{} ticks of {}", ticks, type.ToString());
  std::string text = FormatDateTime(micros, nanos % 1'000'000'000 == 0 ? 0 : 6);
  if (below_micros != 0) text += std::format("{:03}", below_micros);
  return type.timezone().empty() ? text : text + "Z";
}

std::string HexText(std::string_view bytes) {
  std::string hex;
  for (const char byte : bytes) hex += std::format("{:02x}", static_cast<unsigned char>(byte));
  return hex;
}

void AppendMembersJson(const arrow::Array& array, int64_t row, std::string& out) {
  const bool is_list = array.type_id() == arrow::Type::LIST;
  out += is_list ? '[' : '{';
  if (array.type_id() == arrow::Type::STRUCT) {
    for (int index = 0; index < array.num_fields(); ++index) {
      if (index > 0) out += ',';
      AppendJsonString(array.type()->field(index)->name(), out);
      out += ':';
      AppendValueJson(*static_cast<const arrow::StructArray&>(array).field(index), row, out);
    }
  } else {
    const auto& list = static_cast<const arrow::ListArray&>(array);
    for (int64_t item = list.value_offset(row); item < list.value_offset(row + 1); ++item) {
      if (item > list.value_offset(row)) out += ',';
      if (!is_list) {
        AppendJsonString(ValueText(*static_cast<const arrow::MapArray&>(array).keys(), item), out);
        out += ':';
      }
      AppendValueJson(is_list ? *list.values() : *static_cast<const arrow::MapArray&>(array).items(), item, out);
    }
  }
  out += is_list ? ']' : '}';
}

}  // namespace

std::string ValueText(const arrow::Array& array, int64_t row) {
  const arrow::DataType& type = *array.type();
  switch (type.id()) {
    case arrow::Type::STRING:
      return std::string(ValueAt<arrow::StringArray>(array, row));
    case arrow::Type::INT64:
      return std::to_string(ValueAt<arrow::Int64Array>(array, row));
    case arrow::Type::DOUBLE:
      return FloatText(ValueAt<arrow::DoubleArray>(array, row));
    case arrow::Type::FLOAT:
      return FloatText(ValueAt<arrow::FloatArray>(array, row));
    case arrow::Type::BINARY:
      return HexText(ValueAt<arrow::BinaryArray>(array, row));
    case arrow::Type::DECIMAL128:
      return DecimalText(
          arrow::Decimal128(static_cast<const arrow::Decimal128Array&>(array).GetValue(row)).ToIntegerString(), type);
    case arrow::Type::DECIMAL256:
      return DecimalText(
          arrow::Decimal256(static_cast<const arrow::Decimal256Array&>(array).GetValue(row)).ToIntegerString(), type);
    case arrow::Type::TIMESTAMP:
      return TimestampText(ValueAt<arrow::TimestampArray>(array, row), static_cast<const arrow::TimestampType&>(type));
    case arrow::Type::DURATION: {
      const int places = 3 * static_cast<const arrow::DurationType&>(type).unit();
      const std::string ticks = std::to_string(ValueAt<arrow::DurationArray>(array, row));
      return std::format("PT{}S", DecimalText(ticks, *arrow::decimal128(kMaxDecimalDigits, places)));
    }
    case arrow::Type::LIST:
    case arrow::Type::MAP:
    case arrow::Type::STRUCT: {
      std::string json;
      AppendMembersJson(array, row, json);
      return json;
    }
    default:
      return Unwrap(array.GetScalar(row))->ToString();
  }
}

void AppendValueJson(const arrow::Array& array, int64_t row, std::string& out) {
  const arrow::Type::type id = array.type_id();
  if (array.IsNull(row)) {
    out += "null";
  } else if (arrow::is_nested(id)) {
    AppendMembersJson(array, row, out);
  } else if (const std::string text = ValueText(array, row);
             id == arrow::Type::BOOL || ((arrow::is_numeric(id) || arrow::is_decimal(id)) && IsJsonNumber(text))) {
    out += text;
  } else {
    AppendJsonString(text, out);
  }
}

}  // namespace lakeload
