#include "columnar/row_encoding.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "columnar/arrays.h"

namespace lakeload {
namespace {

constexpr uint64_t kSignBit = uint64_t{1} << 63;
constexpr std::string_view kEndOfBytes("\0\0", 2);

void EncodeUnsigned(uint64_t value, std::string& out) {
  static_assert(std::endian::native == std::endian::little);
  const uint64_t big_endian = std::byteswap(value);
  out.append(reinterpret_cast<const char*>(&big_endian), sizeof(big_endian));
}

void EncodeSigned(int64_t value, std::string& out) { EncodeUnsigned(static_cast<uint64_t>(value) ^ kSignBit, out); }

void EncodeFloat(double value, std::string& out) {
  // Adding zero makes -0 into 0.
  const uint64_t bits = std::isnan(value) ? ~kSignBit : std::bit_cast<uint64_t>(value + 0.0);
  EncodeUnsigned((bits & kSignBit) != 0 ? ~bits : bits | kSignBit, out);
}

void EncodeBytes(std::string_view bytes, std::string& out) {
  for (size_t zero = bytes.find('\0'); zero != std::string_view::npos; zero = bytes.find('\0')) {
    out.append(bytes.substr(0, zero + 1)).push_back('\1');
    bytes.remove_prefix(zero + 1);
  }
  out.append(bytes).append(kEndOfBytes);
}

}  // namespace

void EncodeValue(const arrow::Array& array, int64_t row, std::string& out) {
  const bool is_valid = array.IsValid(row);
  out.push_back(is_valid ? '\1' : '\0');
  if (!is_valid) return;
  const arrow::ArrayData& data = *array.data();
  switch (array.type_id()) {
    case arrow::Type::INT64:
    case arrow::Type::TIMESTAMP:
      return EncodeSigned(data.GetValues<int64_t>(1)[row], out);
    case arrow::Type::INT32:
    case arrow::Type::DATE32:
      return EncodeSigned(data.GetValues<int32_t>(1)[row], out);
    case arrow::Type::INT16:
      return EncodeSigned(data.GetValues<int16_t>(1)[row], out);
    case arrow::Type::INT8:
      return EncodeSigned(data.GetValues<int8_t>(1)[row], out);
    case arrow::Type::DOUBLE:
      return EncodeFloat(data.GetValues<double>(1)[row], out);
    case arrow::Type::FLOAT:
      return EncodeFloat(data.GetValues<float>(1)[row], out);
    case arrow::Type::BOOL:
      return out.push_back(static_cast<const arrow::BooleanArray&>(array).Value(row) ? '\1' : '\0');
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return EncodeBytes(static_cast<const arrow::BinaryArray&>(array).GetView(row), out);
    case arrow::Type::DECIMAL128: {
      const arrow::Decimal128 value(static_cast<const arrow::Decimal128Array&>(array).GetValue(row));
      EncodeSigned(value.high_bits(), out);
      return EncodeUnsigned(value.low_bits(), out);
    }
    case arrow::Type::STRUCT:
      return EncodeRow(static_cast<const arrow::StructArray&>(array).fields(), row, out);
    case arrow::Type::LIST:
    case arrow::Type::MAP: {
      const auto& list = static_cast<const arrow::ListArray&>(array);
      for (int64_t item = list.value_offset(row); item < list.value_offset(row + 1); ++item) {
        out.push_back('\1');
        EncodeValue(*list.values(), item, out);
      }
      return out.push_back('\0');
    }
    default:
      Fail(ErrorKind::kInternal, "{} is not a table type", array.type()->ToString());
  }
}

std::string EncodedPosition(const Truncation& truncation, const WriteRule& rule, const arrow::Schema& columns) {
  std::string bytes;
  for (const auto& [text, name] : std::views::zip(truncation.position, rule.order_by))
    EncodeValue(*ValueOfText(text, *columns.GetFieldByName(name)), 0, bytes);
  return bytes;
}

std::string RaisePastPrefix(std::string encoded_string) {
  encoded_string.resize(encoded_string.size() - kEndOfBytes.size());
  // UTF-8 never holds this byte.
  return encoded_string + '\xFF';
}

}  // namespace lakeload
