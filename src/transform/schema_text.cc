#include "transform/schema_text.h"

#include <algorithm>
#include <format>

namespace lakeload {

ObjectText::ObjectText(const JsonToken& object) {
  if (object.kind != JsonKind::kObject) return;
  for (const JsonToken& member : object) Set(member.key, JsonText(member));
}

const std::string* ObjectText::Find(std::string_view name) const {
  for (const auto& [key, json] : members_) {
    if (key == name) return &json;
  }
  return nullptr;
}

void ObjectText::Set(std::string_view name, std::string json) {
  const auto found = std::ranges::find_if(members_, [name](const auto& member) { return member.first == name; });
  (found != members_.end() ? *found : members_.emplace_back(name, "")).second = std::move(json);
}

void ObjectText::Erase(std::string_view name) {
  std::erase_if(members_, [name](const auto& member) { return member.first == name; });
}

Names ObjectText::names() const {
  Names names;
  for (const auto& [key, json] : members_) names.push_back(key);
  return names;
}

std::string ObjectText::ToString() const {
  Names members;
  for (const auto& [key, json] : members_) {
    AppendJsonString(key, members.emplace_back());
    members.back() += ": " + json;
  }
  return "{" + Join(members) + "}";
}

uint8_t AllowedTypes(const JsonToken& schema) {
  if (const JsonToken* type = schema.Find("type")) return TypeBitsOf(*type);
  for (const char* keyword : {"anyOf", "oneOf"}) {
    const JsonToken* branches = schema.Find(keyword);
    if (branches == nullptr) continue;
    uint8_t types = 0;
    for (const JsonToken& branch : *branches) types |= AllowedTypes(branch);
    return types;
  }
  return kAnyTypeBits;
}

bool AllowsOnlyNumberOrBoolean(const JsonToken& schema) {
  const uint8_t types = AllowedTypes(schema) & ~TypeBit(JsonKind::kNull);
  return types != 0 && (types & ~kNumberOrBooleanBits) == 0;
}

ObjectText NullableSchema(const JsonToken& schema) {
  ObjectText nullable(schema);
  if ((AllowedTypes(schema) & TypeBit(JsonKind::kNull)) != 0) return nullable;
  for (const std::string_view keyword : {"type", "anyOf", "oneOf"}) {
    const JsonToken* value = schema.Find(keyword);
    if (value == nullptr) continue;
    Names items;
    if (!value->is_container()) items.push_back(JsonText(*value));
    for (const JsonToken& item : *value) items.push_back(JsonText(item));
    items.emplace_back(keyword == "type" ? R"("null")" : R"({"type": "null"})");
    nullable.Set(keyword, std::format("[{}]", Join(items)));
  }
  return nullable;
}

}  // namespace lakeload
