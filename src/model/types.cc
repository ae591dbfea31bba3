#include "model/types.h"

#include <algorithm>

#include <arrow/extension_type.h>

#include "base/error.h"
#include "base/number_text.h"
#include "base/text.h"

namespace lakeload {
namespace {

using arrow::Type;

constexpr const char* kMaxLengthKey = "lakeload.max_length";

struct Primitive {
  std::string_view sql_name;
  std::string_view delta_name;
  TypePtr type;
};

const std::vector<Primitive>& Primitives() {
  static const std::vector<Primitive> primitives = {
      {"string", "string", arrow::utf8()},         {"bigint", "long", arrow::int64()},
      {"int", "integer", arrow::int32()},          {"smallint", "short", arrow::int16()},
      {"tinyint", "byte", arrow::int8()},          {"double", "double", arrow::float64()},
      {"float", "float", arrow::float32()},        {"boolean", "boolean", arrow::boolean()},
      {"binary", "binary", arrow::binary()},       {"date", "date", arrow::date32()},
      {"timestamp", "timestamp", TimestampType()}, {"timestamp_ntz", "timestamp_ntz", TimestampNtzType()},
  };
  return primitives;
}

const Primitive* FindPrimitive(const arrow::DataType& type) {
  const auto found = std::ranges::find_if(Primitives(), [&](const Primitive& each) { return each.type->Equals(type); });
  return found == Primitives().end() ? nullptr : &*found;
}

TypePtr ParseDecimalName(std::string_view name) {
  if (!name.starts_with("decimal(") || !name.ends_with(')')) return nullptr;
  const Names parts = Split(name.substr(8, name.size() - 9), ',');
  int sizes[2] = {0, 0};
  if (parts.size() > 2) return nullptr;
  for (size_t index = 0; index < parts.size(); ++index) {
    sizes[index] = IntegerOf<int>(Trim(parts[index])).value_or(-1);
  }
  const auto [precision, scale] = sizes;
  const bool valid = precision >= 1 && precision <= kMaxDecimalDigits && scale >= 0 && scale <= precision;
  return valid ? arrow::decimal128(precision, scale) : nullptr;
}

const arrow::MapType& AsMap(const arrow::DataType& type) { return static_cast<const arrow::MapType&>(type); }

Json TypeToJson(const arrow::DataType& type) {
  switch (type.id()) {
    case Type::STRUCT:
      return SchemaToJson(arrow::Schema(type.fields()));
    case Type::LIST:
      return {{"type", "array"},
              {"elementType", TypeToJson(*type.field(0)->type())},
              {"containsNull", type.field(0)->nullable()}};
    case Type::MAP:
      return {{"type", "map"},
              {"keyType", TypeToJson(*AsMap(type).key_type())},
              {"valueType", TypeToJson(*AsMap(type).item_type())},
              {"valueContainsNull", AsMap(type).item_field()->nullable()}};
    default:
      const Primitive* primitive = FindPrimitive(type);
      return primitive != nullptr ? std::string(primitive->delta_name) : TypeName(type);
  }
}

TypePtr TypeFromJson(const Json& json, const std::string& column) {
  const auto name = (json.is_string() ? json : json.at("type")).get<std::string>();
  if (name == "struct") return arrow::struct_(SchemaFromJson(json)->fields());
  if (name == "array") return ListOf(TypeFromJson(json.at("elementType"), column), json.at("containsNull").get<bool>());
  if (name == "map") {
    return MapOf(TypeFromJson(json.at("keyType"), column), TypeFromJson(json.at("valueType"), column),
                 json.at("valueContainsNull").get<bool>());
  }
  if (TypePtr type = ParseTypeName(name)) return type;
  Fail(ErrorKind::kRefused, "column {} has the type {}, which lakeload does not handle", column, name);
}

TypePtr StorableDecimal(const arrow::DecimalType& type) {
  const int scale = std::max(type.scale(), 0);
  const int precision = std::max(type.precision() - type.scale(), 0) + scale;
  return precision <= kMaxDecimalDigits ? arrow::decimal128(precision, scale) : arrow::utf8();
}

TypePtr StorableStruct(const arrow::DataType& type) {
  arrow::FieldVector fields;
  for (const FieldPtr& field : type.fields()) {
    const TypePtr member = StorableType(*field->type());
    if (!member || FindField(fields, field->name())) return nullptr;
    fields.push_back(arrow::field(field->name(), member));
  }
  return fields.empty() ? nullptr : arrow::struct_(fields);
}

TypeFit FitOfMembers(const arrow::DataType& source, const arrow::DataType& column) {
  if (source.id() != column.id()) return TypeFit::kImpossible;
  if (source.id() == Type::LIST) return FitOf(*source.field(0)->type(), *column.field(0)->type());
  if (source.id() == Type::MAP) {
    return std::max(FitOf(*AsMap(source).key_type(), *AsMap(column).key_type()),
                    FitOf(*AsMap(source).item_type(), *AsMap(column).item_type()));
  }
  TypeFit fit = TypeFit::kAlike;
  for (const FieldPtr& field : source.fields()) {
    const FieldPtr target = FindField(column.fields(), field->name());
    fit = std::max(fit, target ? FitOf(*field->type(), *target->type()) : TypeFit::kImpossible);
  }
  return fit;
}

}  // namespace

const TypePtr& TimestampType() {
  static const TypePtr type = arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
  return type;
}

const TypePtr& TimestampNtzType() {
  static const TypePtr type = arrow::timestamp(arrow::TimeUnit::MICRO);
  return type;
}

TypePtr ListOf(TypePtr element, bool nullable) {
  return arrow::list(arrow::field("element", std::move(element), nullable));
}

TypePtr MapOf(TypePtr key, TypePtr value, bool nullable) {
  return arrow::map(std::move(key), arrow::field("value", std::move(value), nullable));
}

bool HasTimestampNtz(const arrow::DataType& type) {
  return type.Equals(*TimestampNtzType()) ||
         std::ranges::any_of(type.fields(), [](const FieldPtr& field) { return HasTimestampNtz(*field->type()); });
}

std::string TypeName(const arrow::DataType& type) {
  if (const Primitive* primitive = FindPrimitive(type)) return std::string(primitive->sql_name);
  switch (type.id()) {
    case Type::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(type);
      return std::format("decimal({},{})", decimal.precision(), decimal.scale());
    }
    case Type::LIST:
      return std::format("array<{}>", TypeName(*type.field(0)->type()));
    case Type::MAP:
      return std::format("map<{},{}>", TypeName(*AsMap(type).key_type()), TypeName(*AsMap(type).item_type()));
    case Type::STRUCT: {
      Names members;
      for (const FieldPtr& field : type.fields()) members.push_back(field->name() + ":" + TypeName(*field->type()));
      return std::format("struct<{}>", Join(members, ","));
    }
    default:
      return type.ToString();
  }
}

TypePtr ParseTypeName(std::string_view name) {
  const std::string lower = Lower(Trim(name));
  for (const Primitive& primitive : Primitives()) {
    if (lower == primitive.sql_name || lower == primitive.delta_name) return primitive.type;
  }
  return ParseDecimalName(lower);
}

TypePtr StorableType(const arrow::DataType& type) {
  if (const Primitive* primitive = FindPrimitive(type)) return primitive->type;
  if (arrow::is_decimal(type.id())) return StorableDecimal(static_cast<const arrow::DecimalType&>(type));
  switch (type.id()) {
    case Type::UINT8:
      return arrow::int16();
    case Type::UINT16:
      return arrow::int32();
    case Type::UINT32:
      return arrow::int64();
    case Type::UINT64:
      return arrow::decimal128(20, 0);
    case Type::HALF_FLOAT:
      return arrow::float32();
    case Type::NA:
    case Type::LARGE_STRING:
    case Type::STRING_VIEW:
    case Type::TIME32:
    case Type::TIME64:
    case Type::DURATION:
      return arrow::utf8();
    case Type::LARGE_BINARY:
    case Type::BINARY_VIEW:
    case Type::FIXED_SIZE_BINARY:
      return arrow::binary();
    case Type::DATE64:
      return arrow::date32();
    case Type::TIMESTAMP:
      return static_cast<const arrow::TimestampType&>(type).timezone().empty() ? TimestampNtzType() : TimestampType();
    case Type::DICTIONARY:
      return StorableType(*static_cast<const arrow::DictionaryType&>(type).value_type());
    case Type::EXTENSION: {
      const auto& extension = static_cast<const arrow::ExtensionType&>(type);
      if (extension.extension_name() == "arrow.bool8") return arrow::boolean();
      return extension.extension_name() == "arrow.uuid" ? arrow::utf8() : StorableType(*extension.storage_type());
    }
    case Type::LIST:
    case Type::LARGE_LIST:
    case Type::FIXED_SIZE_LIST: {
      TypePtr element = StorableType(*type.field(0)->type());
      return element ? ListOf(std::move(element)) : nullptr;
    }
    case Type::MAP: {
      TypePtr key = StorableType(*AsMap(type).key_type());
      TypePtr value = StorableType(*AsMap(type).item_type());
      return key && value ? MapOf(std::move(key), std::move(value)) : nullptr;
    }
    case Type::STRUCT:
      return StorableStruct(type);
    default:
      return nullptr;
  }
}

TypeFit FitOf(const arrow::DataType& source, const arrow::DataType& column) {
  const auto is_number = [](const arrow::DataType& type) {
    return arrow::is_numeric(type.id()) || arrow::is_decimal(type.id());
  };
  if (source.Equals(column) || (is_number(source) && is_number(column))) return TypeFit::kAlike;
  if (source.id() == Type::BINARY || column.id() == Type::BINARY) {
    return source.id() == Type::STRING || column.id() == Type::STRING ? TypeFit::kConvertible : TypeFit::kImpossible;
  }
  if (column.id() == Type::STRING) return TypeFit::kConvertible;
  if (arrow::is_nested(source.id()) || arrow::is_nested(column.id())) return FitOfMembers(source, column);
  if (source.id() == Type::STRING) return TypeFit::kConvertible;
  const bool both_times = arrow::is_temporal(source.id()) && arrow::is_temporal(column.id());
  return both_times || (is_number(source) && column.id() == Type::BOOL) ? TypeFit::kConvertible : TypeFit::kImpossible;
}

Json FieldToJson(const arrow::Field& field) {
  return {{"name", field.name()},
          {"type", TypeToJson(*field.type())},
          {"nullable", field.nullable()},
          {"metadata", Json::object()}};
}

Json SchemaToJson(const arrow::Schema& schema) {
  Json fields = Json::array();
  for (const FieldPtr& field : schema.fields()) fields.push_back(FieldToJson(*field));
  return {{"type", "struct"}, {"fields", std::move(fields)}};
}

SchemaPtr SchemaFromJson(const Json& json) {
  arrow::FieldVector fields;
  for (const Json& field : json.at("fields")) {
    const auto name = field.at("name").get<std::string>();
    fields.push_back(arrow::field(name, TypeFromJson(field.at("type"), name), field.at("nullable").get<bool>()));
    // Spark keeps CHAR and VARCHAR as strings with this note.
    const auto declared = MemberOr<std::string>(MemberOr(field, "metadata", Json()), "__CHAR_VARCHAR_TYPE_STRING", "");
    if (declared.contains('(') && fields.back()->type()->id() == Type::STRING) {
      fields.back() = WithMaxLength(*fields.back(), std::stoul(declared.substr(declared.find('(') + 1)));
    }
  }
  return arrow::schema(std::move(fields));
}

FieldPtr WithMaxLength(const arrow::Field& field, size_t characters) {
  return field.WithMetadata(arrow::key_value_metadata({kMaxLengthKey}, {std::to_string(characters)}));
}

std::optional<size_t> MaxLengthOf(const arrow::Field& field) {
  const int index = field.metadata() ? field.metadata()->FindKey(kMaxLengthKey) : -1;
  return index < 0 ? std::nullopt : std::optional(std::stoul(field.metadata()->value(index)));
}

FieldPtr FindField(const arrow::FieldVector& fields, std::string_view name) {
  const auto found =
      std::ranges::find_if(fields, [&](const FieldPtr& field) { return EqualsIgnoringCase(field->name(), name); });
  return found == fields.end() ? nullptr : *found;
}

}  // namespace lakeload
