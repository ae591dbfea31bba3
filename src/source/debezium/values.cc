#include "source/debezium/values.h"

#include <charconv>

#include <arrow/util/base64.h>

#include "base/ids.h"
#include "base/json.h"
#include "base/time_text.h"

namespace lakeload::debezium {
namespace {

using Kind = ValueForm::Kind;

constexpr std::string_view kDefaultPlaceholder = "__debezium_unavailable_value";
// PostgreSQL's infinities, in any unit but nanoseconds, where they are the limits of 64 bits.
constexpr int64_t kInfinityFrom = 9'223'372'036'825'200'000;
// As dates they overflow: the past one, and the future one of two versions of Debezium.
constexpr int64_t kInfiniteDays[] = {-2'147'472'691, -2'147'472'692, 2'146'033'979};

std::string_view TextOf(const JsonToken* object, std::string_view name) {
  const JsonToken* member = object != nullptr ? object->Find(name) : nullptr;
  return member != nullptr && member->kind != JsonKind::kNull ? member->text : "";
}

template <typename Integer>
std::optional<Integer> IntegerOf(std::string_view text) {
  Integer value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

// By the last part of a logical type's name. Connect's own three have the same encodings as Debezium's.
std::optional<ValueForm> LogicalForm(const std::string& lower_name) {
  static const std::map<std::string, ValueForm> forms = {
      {"variablescaledecimal", {Kind::kVariableDecimal, arrow::utf8()}},
      {"date", {Kind::kDate, arrow::date32()}},
      {"time", {Kind::kTimeOfDay, arrow::utf8(), 3}},
      {"microtime", {Kind::kTimeOfDay, arrow::utf8(), 6}},
      {"nanotime", {Kind::kTimeOfDay, arrow::utf8(), 9}},
      {"timestamp", {Kind::kTimestamp, TimestampNtzType(), 3}},
      {"microtimestamp", {Kind::kTimestamp, TimestampNtzType(), 6}},
      {"nanotimestamp", {Kind::kTimestamp, TimestampNtzType(), 9}},
      {"zonedtimestamp", {Kind::kPlain, TimestampType()}},
      {"isodate", {Kind::kIsoLocal, arrow::date32()}},
      {"isotimestamp", {Kind::kIsoLocal, TimestampNtzType()}},
  };
  const auto known = forms.find(lower_name);
  return known != forms.end() ? std::optional(known->second) : std::nullopt;
}

std::optional<ValueForm> PlainForm(std::string_view type) {
  static const std::map<std::string_view, TypePtr> types = {
      {"int8", arrow::int8()},      {"int16", arrow::int16()},     {"int32", arrow::int32()},
      {"int64", arrow::int64()},    {"float", arrow::float32()},   {"float32", arrow::float32()},
      {"double", arrow::float64()}, {"float64", arrow::float64()}, {"boolean", arrow::boolean()},
      {"string", arrow::utf8()},    {"bytes", arrow::binary()}};
  const auto known = types.find(type);
  if (known == types.end()) return std::nullopt;
  return ValueForm{type == "bytes" ? Kind::kBytes : Kind::kPlain, known->second};
}

ValueForm DecimalForm(std::optional<int> precision, int scale) {
  const int places = std::max(scale, 0);
  const int digits = precision ? std::max(*precision - scale, 0) + places : std::max(kMaxDecimalDigits, places);
  return {Kind::kDecimal, digits <= kMaxDecimalDigits ? arrow::decimal128(std::max(digits, 1), places) : arrow::utf8(),
          scale};
}

ValueForm BitsForm(int bits) {
  const bool is_number = bits >= 1 && bits <= 64;
  return {Kind::kBits, !is_number ? arrow::utf8() : bits < 64 ? arrow::int64() : arrow::decimal128(20, 0), bits};
}

const JsonToken& Part(const JsonToken& field, std::string_view name) {
  const JsonToken* part = field.Find(name);
  if (part == nullptr)
    throw BadValue(std::format("the schema lacks \"{}\" in {}. Correct the event", name, Excerpt(JsonText(field))));
  return *part;
}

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
    int64_t micros = places == 9 ? (ticks - below_micros) / 1000 : ticks;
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

ValueForm NestedForm(const JsonToken& field, std::string_view type) {
  ValueForm form{Kind::kNested};
  if (type == "array") {
    form.members = {FormOfSchema(Part(field, "items"))};
    form.type = ListOf(form.members[0].type);
  } else if (type == "map") {
    form.members = {FormOfSchema(Part(field, "keys")), FormOfSchema(Part(field, "values"))};
    form.type = MapOf(form.members[0].type, form.members[1].type);
  } else if (type == "struct") {
    arrow::FieldVector fields;
    for (const JsonToken& member : Part(field, "fields"))
      fields.push_back(
          arrow::field(std::string(TextOf(&member, "field")), form.members.emplace_back(FormOfSchema(member)).type));
    form.type = fields.empty() ? arrow::utf8() : arrow::struct_(fields);
  } else {
    throw BadValue(
        std::format("the schema has the type \"{}\", which Kafka Connect does not. Correct the event", Excerpt(type)));
  }
  return form;
}

}  // namespace

ValueForm FormOfSchema(const JsonToken& field) {
  const std::string_view name = TextOf(&field, "name");
  const JsonToken* parameters = field.Find("parameters");
  if (name == "org.apache.kafka.connect.data.Decimal") {
    return DecimalForm(IntegerOf<int16_t>(TextOf(parameters, "connect.decimal.precision")),
                       IntegerOf<int16_t>(TextOf(parameters, "scale")).value_or(0));
  }
  if (name == "io.debezium.data.Bits") return BitsForm(IntegerOf<int>(TextOf(parameters, "length")).value_or(0));
  if (name.starts_with("io.debezium.") || name.starts_with("org.apache.kafka.connect.data.")) {
    if (std::optional<ValueForm> form = LogicalForm(Lower(name.substr(name.rfind('.') + 1)))) return *std::move(form);
  }
  const std::string_view type = TextOf(&field, "type");
  std::optional<ValueForm> plain = PlainForm(type);
  return plain ? *std::move(plain) : NestedForm(field, type);
}

std::optional<ValueForm> FormNamed(std::string_view name) {
  const std::string lower = Lower(name.substr(name.rfind('.') + 1));
  const size_t open = lower.find('(');
  if (open == std::string::npos) {
    // The form of what is written as text, whatever its column is.
    if (lower == "string") return ValueForm{Kind::kPlain};
    return LogicalForm(lower).or_else([&] { return PlainForm(lower); });
  }
  std::vector<int> sizes;
  for (const std::string& size : Split(lower.substr(open + 1, lower.size() - open - 2), ','))
    sizes.push_back(IntegerOf<int16_t>(Trim(size)).value_or(-1));
  if (!lower.ends_with(')') || sizes.empty() || std::ranges::min(sizes) < 0) return std::nullopt;
  if (lower.starts_with("decimal(") && sizes.size() == 2) return DecimalForm(sizes[0], sizes[1]);
  return lower.starts_with("bits(") && sizes.size() == 1 ? std::optional(BitsForm(sizes[0])) : std::nullopt;
}

void AppendValue(const JsonToken& value, const ValueForm& form, ColumnBuilder& builder, const arrow::Field& column) {
  ValueWriter(column).Append(value, form, builder);
}

Placeholder::Placeholder(const std::string& text)
    : text_(text.empty() ? kDefaultPlaceholder : text),
      base64_(arrow::util::base64_encode(text_)),
      as_json_(Dump({{text_, text_}})) {}

bool Placeholder::HoldsIt(const JsonToken& container) const {
  const std::span<const JsonToken> inside(&container + 1, container.span - 1);
  if (inside.size() == 1 && inside[0].kind == JsonKind::kString)
    return inside[0].text == text_ || inside[0].text == base64_ ||
           (inside[0].text.size() == 36 && inside[0].text[14] == '3' && inside[0].text == UuidOfName(text_));
  // An array of integers has its bytes.
  return container.kind == JsonKind::kArray && std::ranges::equal(inside, text_, [](const JsonToken& item, char byte) {
           return item.kind == JsonKind::kNumber && IntegerOf<int>(item.text) == int{byte};
         });
}

}  // namespace lakeload::debezium
