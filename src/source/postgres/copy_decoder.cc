#include "source/postgres/copy_decoder.h"

#include <bit>

#include "base/time_text.h"

namespace lakeload::postgres {
namespace {

constexpr std::string_view kSignature{"PGCOPY\n\377\r\n\0", 11};
constexpr int64_t kDaysTo2000 = 10'957;
// The years 1 to 9999, in days since 2000.
constexpr int64_t kFirstDay = kFirstMicros / kMicrosPerDay - kDaysTo2000;
constexpr int64_t kEndDay = kLastMicros / kMicrosPerDay + 1 - kDaysTo2000;

constexpr std::array<Int128, kMaxDecimalDigits + 1> kTenTo = [] {
  std::array<Int128, kMaxDecimalDigits + 1> powers = {1};
  for (size_t index = 1; index < powers.size(); ++index) powers[index] = powers[index - 1] * 10;
  return powers;
}();

[[noreturn]] void FailMalformed() {
  Fail(ErrorKind::kBadInput, "the server's binary COPY data is not as PostgreSQL defines it. Check the source's URL");
}

template <typename Integer>
Integer BigEndian(std::string_view bytes) {
  Integer value = 0;
  if (bytes.size() != sizeof(value)) FailMalformed();
  bytes.copy(reinterpret_cast<char*>(&value), sizeof(value));
  return std::byteswap(value);
}

// 1 or -1 for the values that stand for the infinities, else 0.
template <typename Integer>
int InfinityOf(Integer value) {
  return int{value == std::numeric_limits<Integer>::max()} - int{value == std::numeric_limits<Integer>::min()};
}

void AppendUuid(std::string_view bytes, ColumnBuilder& builder) {
  if (bytes.size() != 16) FailMalformed();
  std::array<char, 36> text{};
  char* out = text.data();
  for (size_t index = 0; index < bytes.size(); ++index) {
    if (index == 4 || index == 6 || index == 8 || index == 10) *out++ = '-';
    const auto byte = static_cast<uint8_t>(bytes[index]);
    *out++ = "0123456789abcdef"[byte >> 4U];
    *out++ = "0123456789abcdef"[byte & 15U];
  }
  builder.AppendString({text.data(), text.size()});
}

}  // namespace

class CopyDecoder::Input {
 public:
  explicit Input(std::string_view bytes) : rest_(bytes) {}

  bool is_done() const { return rest_.empty(); }

  // A negative count is too large.
  std::string_view Bytes(size_t count) {
    if (count > rest_.size()) FailMalformed();
    const std::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return bytes;
  }

  template <typename Integer>
  Integer Next() {
    return BigEndian<Integer>(Bytes(sizeof(Integer)));
  }

 private:
  std::string_view rest_;
};

CopyDecoder::CopyDecoder(const capture::Relation& relation, const std::vector<Wire>& wires)
    : relation_(relation), wires_(wires), schema_(relation.Schema()), bad_values_(relation) {
  StartBatch();
}

void CopyDecoder::StartBatch() {
  builders_.clear();
  for (const FieldPtr& field : schema_->fields()) builders_.emplace_back(field->type());
  pending_bytes_ = 0;
}

BatchPtr CopyDecoder::TakeBatch() {
  const int64_t rows = builders_.front().length();
  arrow::ArrayVector columns;
  for (ColumnBuilder& builder : builders_) columns.push_back(builder.Finish());
  StartBatch();
  return bad_values_.AddTo(arrow::RecordBatch::Make(schema_, rows, std::move(columns)));
}

void CopyDecoder::End() const {
  if (!has_ended_) FailMalformed();
}

void CopyDecoder::FailTime(size_t column, int64_t days_since_2000, int infinity) const {
  if (infinity != 0)
    relation_.FailValue(column, infinity > 0 ? "infinity" : "-infinity", "is not a day of the calendar");
  constexpr int64_t kDaysIn400Years = 146'097;
  const std::string alike = FormatDate(days_since_2000 % kDaysIn400Years + kDaysTo2000);
  const int64_t year = std::stoi(alike) + days_since_2000 / kDaysIn400Years * 400;
  relation_.FailValue(column,
                      std::format("{:04}{}{}", year > 0 ? year : 1 - year, alike.substr(4), year > 0 ? "" : " BC"),
                      "is outside the years 1 to 9999");
}

// The digits are in base 10,000, and the first counts 10,000^weight.
inline Int128 CopyDecoder::DecimalOf(size_t column, std::string_view bytes, const arrow::DecimalType& type) const {
  Input input(bytes);
  const int count = input.Next<uint16_t>();
  const int weight = input.Next<int16_t>();
  const auto sign = input.Next<uint16_t>();
  input.Next<uint16_t>();
  if (sign != 0 && sign != 0x4000) {
    const char* value = sign == 0xC000 ? "NaN" : (sign == 0xD000 ? "Infinity" : "-Infinity");
    relation_.FailValue(column, value, "is not a number that a decimal can hold");
  }
  Int128 value = 0;
  for (int index = 0; index < count; ++index) {
    int digit = input.Next<uint16_t>();
    if (digit > 9999) FailMalformed();
    if (digit == 0) continue;
    int place = 4 * (weight - index) + type.scale();
    for (; place < 0 && digit % 10 == 0; ++place) digit /= 10;
    const int room = type.precision() - place;
    if (place < 0 || room <= 0 || (room < 4 && digit >= kTenTo[room]))
      relation_.FailValue(column, "a number", "has more digits than its type declares");
    value += digit * kTenTo[place];
  }
  if (!input.is_done()) FailMalformed();
  return sign == 0 ? value : -value;
}

[[gnu::always_inline]] inline void CopyDecoder::AddValue(size_t column, std::string_view bytes,
                                                         ColumnBuilder& builder) const {
  switch (wires_[column]) {
    case Wire::kBool:
      return builder.AppendStored(BigEndian<uint8_t>(bytes) != 0);
    case Wire::kBits16:
      return builder.AppendStored(BigEndian<uint16_t>(bytes));
    case Wire::kBits32:
      return builder.AppendStored(BigEndian<uint32_t>(bytes));
    case Wire::kBits64:
      return builder.AppendStored(BigEndian<uint64_t>(bytes));
    case Wire::kOid:
      return builder.AppendStored(int64_t{BigEndian<uint32_t>(bytes)});
    case Wire::kNumeric:
      return builder.AppendStored(DecimalOf(column, bytes, static_cast<const arrow::DecimalType&>(builder.type())));
    case Wire::kDate: {
      const auto days = BigEndian<int32_t>(bytes);
      if (days < kFirstDay || days >= kEndDay) FailTime(column, days, InfinityOf(days));
      return builder.AppendStored(static_cast<int32_t>(days + kDaysTo2000));
    }
    case Wire::kTimestamp: {
      const auto micros = BigEndian<int64_t>(bytes);
      if (micros < kFirstDay * kMicrosPerDay || micros >= kEndDay * kMicrosPerDay)
        FailTime(column, micros / kMicrosPerDay - (micros % kMicrosPerDay < 0 ? 1 : 0), InfinityOf(micros));
      return builder.AppendStored(micros + kDaysTo2000 * kMicrosPerDay);
    }
    case Wire::kUuid:
      return AppendUuid(bytes, builder);
    case Wire::kJsonb:
      if (!bytes.starts_with('\1')) FailMalformed();
      bytes.remove_prefix(1);
      [[fallthrough]];
    case Wire::kBytes:
    case Wire::kOutputText:
      return builder.AppendString(bytes);
  }
}

void CopyDecoder::AddArray(size_t column, std::string_view bytes, ColumnBuilder& builder) const {
  Input input(bytes);
  const auto dimensions = input.Next<uint32_t>();
  input.Bytes(8);  // Whether it has a NULL, and the type of its elements.
  if (dimensions > 1) relation_.FailValue(column, "{{...}}", "is an array of more than one dimension");
  const int64_t count = dimensions == 0 ? 0 : input.Next<uint32_t>();
  if (const int64_t first = dimensions == 0 ? 1 : input.Next<int32_t>(); first != 1) {
    relation_.FailValue(column, std::format("[{}:{}]={{...}}", first, first + count - 1),
                        "is an array that does not start at 1");
  }
  for (int64_t element = 0; element < count; ++element) {
    if (const auto length = input.Next<int32_t>(); length == -1) {
      builder.child(0).AppendNull();
    } else {
      AddValue(column, input.Bytes(length), builder.child(0));
    }
  }
  if (!input.is_done()) FailMalformed();
  builder.CloseNested();
}

void CopyDecoder::Add(std::string_view message) {
  pending_bytes_ += message.size();
  Input input(message);
  if (!std::exchange(has_started_, true)) {
    // The upper half of the flags is for changes of the format.
    if (input.Bytes(kSignature.size()) != kSignature || input.Next<uint32_t>() >> 16U != 0) FailMalformed();
    input.Bytes(input.Next<uint32_t>());
  }
  while (!input.is_done()) {
    const auto fields = input.Next<int16_t>();
    if (has_ended_ || (fields != -1 && fields != std::ssize(wires_))) FailMalformed();
    has_ended_ = fields == -1;
    const int64_t row = builders_.front().length();
    for (int column = 0; column < fields; ++column) {
      ColumnBuilder& builder = builders_[column];
      if (const auto length = input.Next<int32_t>(); length == -1) {
        builder.AppendNull();
      } else {
        const std::string_view bytes = input.Bytes(length);
        bad_values_.Guard(builder, row, [&] {
          builder.id() == arrow::Type::LIST ? AddArray(column, bytes, builder) : AddValue(column, bytes, builder);
        });
      }
    }
  }
}

}  // namespace lakeload::postgres
