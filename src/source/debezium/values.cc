#include "source/debezium/values.h"

#include <arrow/util/base64.h>

#include "base/time_text.h"

namespace lakeload::debezium {
namespace {

using Kind = ValueForm::Kind;

// PostgreSQL's infinities, in any unit but nanoseconds, where they are the limits of 64 bits.
constexpr int64_t kInfinityFrom = 9'223'372'036'825'200'000;
// As dates they overflow: the past one, and the future one of two versions of Debezium.
constexpr int64_t kInfiniteDays[] = {-2'147'472'691, -2'147'472'692, 2'146'033'979};

std::optional<std::string> FromBase64(std::string_view text) {
  arrow::Result<std::string> bytes = arrow::util::base64_decode(text);
  return bytes.ok() ? std::optional(*std::move(bytes)) : std::nullopt;
}

std::string WithPoint(std::string digits, bool negative, int scale) {
  if (scale > 0) {
    digits.insert(0, std::max<int64_t>(scale + 1 - std::ssize(digits), 0), '0');
    digits.insert(digits.size() - scale, ".");
  } else if (digits != "0") {
    digits.append(-scale, '0');
  }
  return negative ? "-" + digits : digits;
}

// `bytes` are a big-endian integer of any length, in two's complement.
std::string DecimalText(std::string bytes, int scale) {
  const bool negative = (bytes[0] & 0x80) != 0;
  for (bool carry = negative; char& byte : bytes | std::views::reverse) {
    if (negative) byte = static_cast<char>(~byte + (carry ? 1 : 0));
    carry &= byte == 0;
  }
  std::string digits;
  while (digits.empty() || !bytes.empty()) {
    unsigned rest = 0;
    for (char& byte : bytes) {
      rest = rest * 256 + static_cast<unsigned char>(byte);
      byte = static_cast<char>(rest / 10);
      rest %= 10;
    }
    digits += static_cast<char>('0' + rest);
    bytes.erase(0, bytes.find_first_not_of('\0'));
  }
  std::ranges::reverse(digits);
  return WithPoint(std::move(digits), negative, scale);
}

// With no zeros at its end, and no point if it is zero.
std::string FractionText(int64_t nanos) {
  std::string text = std::format(".{:09}", nanos);
  return text.erase(nanos == 0 ? 0 : text.find_last_not_of('0') + 1);
}

class ValueWriter {
 public:
  explicit ValueWriter(const arrow::Field& column) : column_(column) {}

  void Append(const JsonToken& value, const ValueForm& form, ColumnBuilder& builder) const {
    if (value.kind == JsonKind::kNull) return builder.AppendNull();
    switch (form.kind) {
      case Kind::kUnknown:
        return AppendUnknown(value, form, builder);
      case Kind::kPlain:
      case Kind::kNested:
        return AppendPlain(value, form, builder);
      case Kind::kBytes:
        // A string column gets them as they came.
        return builder.id() == arrow::Type::BINARY ? builder.AppendString(BytesOf(value))
                                                   : AppendPlain(value, form, builder);
      case Kind::kDecimal:
        return AppendDecimal(value, form.size, builder);
      case Kind::kVariableDecimal:
        return AppendVariableDecimal(value, builder);
      case Kind::kDate:
        return AppendDate(value, builder);
      case Kind::kTimeOfDay:
        return AppendTimeOfDay(value, form.size, builder);
      case Kind::kTimestamp:
        return AppendTimestamp(value, form.size, builder);
      case Kind::kIsoLocal:
        if (value.is_container()) return AppendPlain(value, form, builder);
        return AppendText(value.text.substr(0, value.text.find_last_not_of('Z') + 1), builder);
      case Kind::kBits:
        return AppendBits(BytesOf(value), form.size, builder);
    }
  }

 private:
  [[noreturn, gnu::cold]] void Reject(std::string_view text, Misfit misfit) const {
    throw BadValue(ExplainMisfit(text, misfit, column_), column_.name());
  }

  [[noreturn, gnu::cold]] void Reject(const JsonToken& value, Misfit misfit) const {
    Reject(value.is_container() ? JsonText(value) : std::string(value.text), misfit);
  }

  [[noreturn, gnu::cold]] void RejectAsUnclear(const JsonToken& value, std::string_view why,
                                               std::string_view choices) const {
    throw BadValue(
        std::format("{} {}, as the event has no schema. Turn on the converter's schemas.enable, or say which with "
                    "--debezium-types '{}=NAME', where NAME is {}",
                    Excerpt(JsonText(value)), why, column_.name(), choices),
        column_.name());
  }

  void AppendText(std::string_view text, ColumnBuilder& builder) const {
    if (const Misfit misfit = builder.AppendText(text)) Reject(text, misfit);
  }

  std::string BytesOf(const JsonToken& value) const {
    std::optional<std::string> bytes = value.kind == JsonKind::kString ? FromBase64(value.text) : std::nullopt;
    if (!bytes) Reject(value, "is not base64");
    return *std::move(bytes);
  }

  int64_t TicksOf(const JsonToken& value) const {
    const std::optional<int64_t> ticks = IntegerOf<int64_t>(value.text);
    if (!ticks) Reject(value, "is not the whole number that its logical type calls for");
    return *ticks;
  }

  static Int128 InNanos(int64_t ticks, int places) {
    return Int128{ticks} * (places == 3 ? 1'000'000 : places == 6 ? 1000 : 1);
  }

  void AppendPlain(const JsonToken& value, const ValueForm& form, ColumnBuilder& builder) const {
    if (value.is_container())
      return builder.id() == arrow::Type::STRING ? builder.AppendString(JsonText(value))
                                                 : AppendNested(value, form, builder);
    if (builder.id() == arrow::Type::STRING) return builder.AppendString(value.text);
    if (value.kind == JsonKind::kNumber) {
      if (const std::optional<ShortNumber> number = ShortNumber::Parse(value.text);
          number && builder.TryToAppend(*number))
        return;
    }
    AppendText(value.text, builder);
  }

  void AppendNested(const JsonToken& value, const ValueForm& form, ColumnBuilder& builder) const {
    const auto member_form = [&](size_t index) -> const ValueForm& {
      static const ValueForm unknown;
      return index < form.members.size() ? form.members[index] : unknown;
    };
    const bool is_array = value.kind == JsonKind::kArray;
    if (builder.id() == arrow::Type::LIST && is_array) {
      for (const JsonToken& item : value) Append(item, member_form(0), builder.child(0));
    } else if (builder.id() == arrow::Type::MAP) {
      // A map whose keys are not strings is an array of pairs.
      for (const JsonToken& entry : value) {
        if (is_array && (entry.CountMembers() != 2 || (&entry + 1)->kind == JsonKind::kNull))
          Reject(entry, "is no key and value");
        const JsonToken name{.kind = JsonKind::kString, .text = entry.key};
        const JsonToken& key = is_array ? *(&entry + 1) : name;
        Append(key, member_form(0), builder.child(0));
        Append(is_array ? *(&key + key.span) : entry, member_form(1), builder.child(1));
      }
    } else if (builder.id() == arrow::Type::STRUCT && !is_array) {
      size_t placed = 0;
      for (int index = 0; index < builder.type().num_fields(); ++index) {
        const std::string& name = builder.type().field(index)->name();
        const JsonToken* member = value.Find(name);
        const size_t described = form.type ? static_cast<size_t>(arrow::Schema(form.type->fields()).GetFieldIndex(name))
                                           : form.members.size();
        Append(member != nullptr ? *member : JsonToken(), member_form(described), builder.child(index));
        placed += member != nullptr ? 1 : 0;
      }
      if (placed < value.CountMembers()) Reject(value, "has a member that the struct lacks");
    } else {
      Reject(value, is_array ? "is an array" : "is an object");
    }
    builder.CloseNested();
  }

  void AppendUnknown(const JsonToken& value, const ValueForm& form, ColumnBuilder& builder) const {
    const bool is_number = value.kind == JsonKind::kNumber;
    if (builder.id() == arrow::Type::DATE32 && is_number) return AppendDate(value, builder);
    if (builder.id() == arrow::Type::BINARY) return builder.AppendString(BytesOf(value));
    if (builder.id() == arrow::Type::TIMESTAMP && is_number)
      RejectAsUnclear(value, "is a time whose unit is unknown",
                      "Timestamp (for milliseconds), MicroTimestamp or NanoTimestamp");
    if (builder.id() != arrow::Type::DECIMAL128 || is_number) return AppendPlain(value, form, builder);
    if (value.kind == JsonKind::kObject) return AppendVariableDecimal(value, builder);
    const auto& type = static_cast<const arrow::DecimalType&>(builder.type());
    if (!FromBase64(value.text)) return AppendPlain(value, form, builder);
    if (NumberText::Parse(value.text))
      RejectAsUnclear(value, "could be a decimal in text or in base64",
                      std::format("string or Decimal({},{})", type.precision(), type.scale()));
    AppendDecimal(value, type.scale(), builder);
  }

  void AppendDecimal(const JsonToken& value, int scale, ColumnBuilder& builder) const {
    if (value.kind == JsonKind::kNumber) {
      std::string text(value.text);
      const size_t point = text.find('.');
      const auto places = point == std::string::npos ? 0 : std::ssize(text) - static_cast<int64_t>(point) - 1;
      if (places < scale && text.find_first_not_of("-.0123456789") == std::string::npos)
        text.append(places == 0 ? "." : "").append(scale - places, '0');
      return AppendText(text, builder);
    }
    std::string bytes = BytesOf(value);
    if (bytes.empty()) Reject(value.text, "is no decimal");
    if (bytes.size() < sizeof(int64_t) && scale >= 0 && builder.id() == arrow::Type::DECIMAL128) {
      int64_t digits = (bytes[0] & 0x80) != 0 ? -1 : 0;
      for (const char byte : bytes) digits = digits * 256 + static_cast<unsigned char>(byte);
      if (builder.TryToAppend(ShortNumber{digits, scale})) return;
    }
    AppendText(DecimalText(std::move(bytes), scale), builder);
  }

  void AppendVariableDecimal(const JsonToken& value, ColumnBuilder& builder) const {
    const std::optional<int16_t> scale = IntegerOf<int16_t>(TextOf(&value, "scale"));
    if (!scale || value.Find("value") == nullptr) Reject(value, "has no scale and value");
    AppendDecimal(*value.Find("value"), *scale, builder);
  }

  // What no engine can print goes into a string as the number that it came as.
  void AppendOutsideCalendar(const JsonToken& value, ColumnBuilder& builder) const {
    if (builder.id() != arrow::Type::STRING) Reject(value.text, "stands for a time outside the years 1 to 9999");
    builder.AppendString(value.text);
  }

  void AppendDate(const JsonToken& value, ColumnBuilder& builder) const {
    constexpr int64_t kFarDays = 10'000'000;
    const int64_t given = TicksOf(value);
    if (std::ranges::contains(kInfiniteDays, given))
      return AppendText(given == kInfiniteDays[0] ? "-infinity" : "infinity", builder);
    const int64_t days = std::clamp(given, -kFarDays, kFarDays);
    if (!IsInCalendar(days * kMicrosPerDay)) return AppendOutsideCalendar(value, builder);
    builder.id() == arrow::Type::DATE32 ? builder.AppendStored(static_cast<int32_t>(days))
                                        : AppendText(FormatDate(days), builder);
  }

  // MySQL's may be negative, or longer than a day.
  void AppendTimeOfDay(const JsonToken& value, int places, ColumnBuilder& builder) const {
    const Int128 signed_nanos = InNanos(TicksOf(value), places);
    const Int128 nanos = signed_nanos < 0 ? -signed_nanos : signed_nanos;
    const auto seconds = static_cast<int64_t>(nanos / 1'000'000'000);
    AppendText(std::format("{}{:02}:{:02}:{:02}{}", signed_nanos < 0 ? "-" : "", seconds / 3600, seconds / 60 % 60,
                           seconds % 60, FractionText(static_cast<int64_t>(nanos % 1'000'000'000))),
               builder);
  }

  void AppendTimestamp(const JsonToken& value, int places, ColumnBuilder& builder) const {
    const int64_t ticks = TicksOf(value);
    const int64_t infinity = places == 9 ? std::numeric_limits<int64_t>::max() : kInfinityFrom;
    if (ticks >= infinity || ticks <= -infinity) return AppendText(ticks > 0 ? "infinity" : "-infinity", builder);
    const int64_t below_micros = places == 9 ? (ticks % 1000 + 1000) % 1000 : 0;
    int64_t micros = places == 9 ? static_cast<int64_t>((Int128{ticks} - below_micros) / 1000) : ticks;
    if ((places == 3 && __builtin_mul_overflow(ticks, 1000, &micros)) || !IsInCalendar(micros))
      return AppendOutsideCalendar(value, builder);
    if (builder.id() == arrow::Type::TIMESTAMP && below_micros == 0) return builder.AppendStored(micros);
    AppendText(
        FormatDateTime(micros, 0) + FractionText((micros % 1'000'000 + 1'000'000) % 1'000'000 * 1000 + below_micros),
        builder);
  }

  // The bytes are little-endian, and may lack the zeros at their end.
  void AppendBits(std::string bytes, int bits, ColumnBuilder& builder) const {
    if (builder.id() == arrow::Type::BINARY) return builder.AppendString(bytes);
    std::ranges::reverse(bytes);
    if (builder.id() != arrow::Type::STRING) return AppendText(DecimalText('\0' + bytes, 0), builder);
    std::string text;
    for (const char byte : bytes) text += std::format("{:08b}", static_cast<unsigned char>(byte));
    text.erase(0, text.find('1'));
    // A column of unlimited length gives the largest there is.
    const int64_t width = bits == std::numeric_limits<int32_t>::max() ? 1 : std::max(bits, 1);
    builder.AppendString(text.insert(0, std::max<int64_t>(width - std::ssize(text), 0), '0'));
  }

  const arrow::Field& column_;
};

}  // namespace

void AppendValue(const JsonToken& value, const ValueForm& form, ColumnBuilder& builder, const arrow::Field& column) {
  ValueWriter(column).Append(value, form, builder);
}

}  // namespace lakeload::debezium
