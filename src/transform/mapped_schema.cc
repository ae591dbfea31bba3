#include "transform/mapped_schema.h"

#include <algorithm>
#include <array>
#include <utility>

#include "json/parser.h"
#include "json/property_type.h"
#include "transform/schema_text.h"

namespace lakeload {
namespace {

bool IsPlainString(const JsonToken& schema) {
  const PropertyType described = TypeOfProperty(schema);
  return described.type && described.type->id() == arrow::Type::STRING && !described.is_time_of_day;
}

class SchemaMapper {
 public:
  SchemaMapper(const JsonToken& schema, const StreamRule& rule)
      : schema_(schema), originals_(*schema.Find("properties")), rule_(rule) {
    if (rule.keeps_others) properties_ = originals_;
  }

  MappedSchema Run() {
    for (const PropertyRule& rule : rule_.properties) {
      if (rule.expression) {
        properties_.Set(rule.property, CheckOfResult(rule));
      } else {
        properties_.Erase(rule.property);
      }
    }
    ObjectText whole = rule_.keeps_others ? WithoutRemovedRequirements() : OnlyDefinitions();
    whole.Set("properties", properties_.ToString());
    return {whole.ToString(), properties_.names()};
  }

 private:
  // The tap's rules hold for a copy of its values, and say nothing of what is computed from them.
  std::string CheckOfResult(const PropertyRule& rule) const {
    const std::string text = SchemaOfResult(rule);
    const JsonDocument schema(text);
    ObjectText result = NullableSchema(schema.root());
    const std::string* named = originals_.Find(rule.text == "self" ? rule.property : rule.text);
    if (named != nullptr && *named == text) return result.ToString();
    if (IsPlainString(schema.root())) return std::string(kAnyValueSchema);
    for (const char* keyword : {"enum", "const", "pattern", "minLength", "maxLength"}) result.Erase(keyword);
    return result.ToString();
  }

  std::string SchemaOfResult(const PropertyRule& rule) const {
    if (rule.text == "record") return SchemaOfRecord();
    if (const std::optional<std::string_view> stated = SchemaStatedBy(rule.text)) return std::string(*stated);
    if (IsHashCall(rule.text)) return std::string(kNullableStringSchema);
    // As in Singer's SDK, a property that the expression names is seen as the earlier rules have left it.
    const ObjectText& visible = rule_.keeps_others ? properties_ : originals_;
    for (const std::string* existing : {properties_.Find(rule.property), visible.Find(rule.text)}) {
      if (IsTelling(existing)) return *existing;
    }
    const std::string* removed = originals_.Find(rule.text);
    if (IsTelling(removed) && AllowsOnlyNumberOrBoolean(JsonDocument(*removed).root())) return *removed;
    return std::string(kNullableStringSchema);
  }

  static bool IsTelling(const std::string* schema) {
    return schema != nullptr && schema->starts_with('{') && *schema != kAnyValueSchema;
  }

  // It has the properties that the earlier rules have left, which are the columns that flattening gives it.
  std::string SchemaOfRecord() const {
    ObjectText record(schema_);
    if (!rule_.keeps_others) return record.ToString();
    ObjectText members = properties_;
    for (const std::string& name : members.names()) {
      if (const std::string* original = originals_.Find(name)) members.Set(name, *original);
    }
    if (members.names() != originals_.names()) record.Erase("additionalProperties");
    record.Set("properties", members.ToString());
    return record.ToString();
  }

  ObjectText WithoutRemovedRequirements() const {
    ObjectText whole(schema_);
    const JsonToken* required = schema_.Find("required");
    if (required == nullptr || required->kind != JsonKind::kArray) return whole;
    Names kept;
    for (const JsonToken& name : *required) {
      const PropertyRule* rule = rule_.Find(name.text);
      if (rule == nullptr || rule->expression) kept.push_back(JsonText(name));
    }
    whole.Set("required", "[" + Join(kept) + "]");
    return whole;
  }

  ObjectText OnlyDefinitions() const {
    ObjectText whole;
    whole.Set("type", R"("object")");
    for (const char* keyword : {"$defs", "definitions"}) {
      if (const JsonToken* definitions = schema_.Find(keyword)) whole.Set(keyword, JsonText(*definitions));
    }
    return whole;
  }

  const JsonToken& schema_;
  const ObjectText originals_;
  const StreamRule& rule_;
  ObjectText properties_;
};

}  // namespace

std::optional<std::string_view> SchemaStatedBy(std::string_view expression) {
  constexpr std::string_view kString = R"({"type": "string"})";
  constexpr std::string_view kDate = R"({"type": "string", "format": "date"})";
  constexpr std::string_view kDateTime = R"({"type": "string", "format": "date-time"})";
  constexpr auto kByStart = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"float(", R"({"type": "number"})"},
      {"int(", R"({"type": "integer"})"},
      {"str(", kString},
      {"bool(", R"({"type": "boolean"})"},
      {"json.dumps(", kString},
      {"datetime.date.", kDate},
      {"datetime.date(", kDate},
  });
  for (const auto& [start, schema] : kByStart) {
    if (expression.starts_with(start)) return schema;
  }
  if (expression.ends_with(".date()")) return kDate;
  if (expression.starts_with("datetime.datetime.") || expression.starts_with("datetime.datetime(")) return kDateTime;
  if (expression.starts_with('\'') && expression.ends_with('\'')) return kString;
  return std::nullopt;
}

bool IsHashCall(std::string_view expression) {
  if (!expression.starts_with("md5(") && !expression.starts_with("sha256(")) return false;
  int depth = 0;
  for (size_t at = 0; at < expression.size(); ++at) {
    if (expression[at] == '(') ++depth;
    if (expression[at] == ')' && --depth == 0) return at + 1 == expression.size();
  }
  return false;
}

MappedSchema MapSchema(const JsonToken& schema, const StreamRule& rule) { return SchemaMapper(schema, rule).Run(); }

}  // namespace lakeload
