#include "source/debezium/value_form.h"

#include "base/number_text.h"
#include "base/text.h"

namespace lakeload::debezium {
namespace {

using Kind = ValueForm::Kind;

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

std::string_view TextOf(const JsonToken* object, std::string_view name) {
  const JsonToken* member = object != nullptr ? object->Find(name) : nullptr;
  return member != nullptr && member->kind != JsonKind::kNull ? member->text : "";
}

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

}  // namespace lakeload::debezium
