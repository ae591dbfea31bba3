#include "transform/flat_schema.h"

#include <format>
#include <utility>

#include "base/error.h"

namespace lakeload {
namespace {

constexpr uint8_t kNullBit = TypeBit(JsonKind::kNull);

// Singer's SDK types a property that has no "type" by this branch alone: the first of its first keyword's list.
const JsonToken* LeadingBranch(const JsonToken& schema) {
  if (schema.span == 1) return nullptr;
  const JsonToken& list = *schema.begin();
  return list.kind == JsonKind::kArray && list.span > 1 && (*list.begin()).Find("type") != nullptr ? &*list.begin()
                                                                                                   : nullptr;
}

std::string ColumnOfTypeless(const JsonToken& schema) {
  const uint8_t types = AllowedTypes(schema);
  const JsonToken* branch = LeadingBranch(schema);
  if (branch != nullptr && branch->Find("type")->text == "string") {
    size_t branches_with_values = 0;
    for (const JsonToken& other : *schema.begin()) branches_with_values += AllowedTypes(other) != kNullBit ? 1 : 0;
    if (branches_with_values == 1) return NullableSchema(*branch).ToString();
    // The values of the other branches need not keep this one's rules, but its format still types the column.
    const JsonToken* format = branch->Find("format");
    if (format == nullptr) return std::string(kAnyValueSchema);
    return std::format(R"({{"type": ["string", "null"], "format": {}}})", JsonText(*format));
  }
  if (AllowsOnlyNumberOrBoolean(schema) || (branch != nullptr && (types & kContainerBits) == 0))
    return NullableSchema(schema).ToString();
  return std::string((types & kNumberOrBooleanBits) != 0 ? kAnyValueSchema : kNullableStringSchema);
}

// The schema of a property that is not replaced by its members, now that containers are text.
std::string ColumnOf(const JsonToken& schema) {
  if (schema.Find("type") == nullptr) return ColumnOfTypeless(schema);
  const uint8_t types = AllowedTypes(schema);
  if ((types & kContainerBits) == 0) return JsonText(schema);
  if ((types & kNumberOrBooleanBits) != 0) return std::string(kAnyValueSchema);
  return std::string((types & kNullBit) != 0 ? kNullableStringSchema : R"({"type": "string"})");
}

// Null unless the schema is of an object that names some members.
const JsonToken* DeclaredMembers(const JsonToken& schema) {
  const JsonToken* members = schema.Find("properties");
  const bool is_object = schema.Find("type") != nullptr && (AllowedTypes(schema) & TypeBit(JsonKind::kObject)) != 0;
  return is_object && members != nullptr && members->kind == JsonKind::kObject && members->span > 1 ? members : nullptr;
}

void AppendColumns(const FlatSchema::Node& node, Names& columns) {
  if (node.is_column) columns.push_back(node.name);
  for (const FlatSchema::Node& member : node.members) AppendColumns(member, columns);
}

}  // namespace

FlatSchema::FlatSchema(const JsonToken& schema, Flattening flattening, std::string stream)
    : flattening_(std::move(flattening)), stream_(std::move(stream)) {
  AddMembers(*schema.Find("properties"), root_);
  ObjectText whole(schema);
  whole.Set("properties", columns_.ToString());
  // The further members of an open object end up beside the record's own.
  if (has_open_object_) whole.Erase("additionalProperties");
  if (const JsonToken* required = schema.Find("required"); required != nullptr && required->kind == JsonKind::kArray) {
    Names names;
    for (const JsonToken& property : *required) {
      const Node* node = TopNode(property.text);
      if (node == nullptr) names.push_back(JsonText(property));
      if (node != nullptr && node->members.empty()) AppendJsonString(node->name, names.emplace_back());
    }
    whole.Set("required", "[" + Join(names) + "]");
  }
  text_ = whole.ToString();
}

void FlatSchema::AddMembers(const JsonToken& properties, Node& parent) {
  for (const JsonToken& listed : properties) {
    if (parent.member_names.Add(listed.key) < parent.members.size()) continue;
    const JsonToken& schema = *properties.Find(listed.key);
    Node& node = parent.members.emplace_back();
    path_.push_back(listed.key);
    flattening_.WriteName(path_, node.name);
    const JsonToken* members = flattening_.Expands(path_.size()) ? DeclaredMembers(schema) : nullptr;
    // An object that may be something else keeps a column for that.
    if (members == nullptr || (AllowedTypes(schema) & ~(kNullBit | TypeBit(JsonKind::kObject))) != 0) {
      AddColumn(schema, node);
    }
    if (members != nullptr) {
      const JsonToken* others = schema.Find("additionalProperties");
      has_open_object_ |= others == nullptr || others->text != "false" || schema.Find("patternProperties") != nullptr;
      AddMembers(*members, node);
    }
    // A string column takes an object too, as JSON text, and any column may be an undeclared object's member.
    changes_records_ |=
        !AllowsOnlyNumberOrBoolean(schema) || node.name != listed.key || node.name.contains(flattening_.separator);
    path_.pop_back();
  }
}

void FlatSchema::AddColumn(const JsonToken& schema, Node& node) {
  const std::string path = Join(Names(path_.begin(), path_.end()), ".");
  if (const auto [other, is_new] = paths_.emplace(node.name, path); !is_new)
    RefuseFlatTwins(stream_, other->second, path, node.name);
  node.is_column = true;
  node.allows_null = (AllowedTypes(schema) & kNullBit) != 0;
  columns_.Set(node.name, ColumnOf(schema));
}

const FlatSchema::Node* FlatSchema::TopNode(std::string_view property) const {
  const size_t number = root_.member_names.Find(property, 0);
  return number < root_.members.size() ? &root_.members[number] : nullptr;
}

std::string FlatSchema::KeyColumn(const std::string& property) const {
  const Node* node = TopNode(property);
  if (node == nullptr) return property;
  if (!node->members.empty()) {
    Fail(ErrorKind::kUsage,
         "stream {}: flattening would replace {}, which is part of the key, by its members. Compute another key in a "
         "stream map, and name it in __key_properties__",
         stream_, property);
  }
  return node->name;
}

Names FlatSchema::ColumnsOf(std::string_view property) const {
  Names columns;
  if (const Node* node = TopNode(property)) AppendColumns(*node, columns);
  return columns;
}

void RecordFlattener::StartRecord(bool is_partial) {
  is_partial_ = is_partial;
  next_ = 0;
  path_.clear();
  texts_.Reset();
}

void RecordFlattener::AddMember(const JsonToken& member, const FlatSchema::Node& parent, size_t& next,
                                JsonTokens& out) {
  const size_t number = parent.member_names.Find(member.key, next);
  if (number == parent.members.size()) return AddUndeclared(member, out);
  next = number + 1;
  const FlatSchema::Node& node = parent.members[number];
  if (node.members.empty() || (member.kind != JsonKind::kObject && member.kind != JsonKind::kNull)) {
    AddValue(member, node.name, out);
  } else if (member.kind == JsonKind::kObject) {
    path_.push_back(member.key);
    size_t next_inner = 0;
    for (const JsonToken& inner : member) AddMember(inner, node, next_inner, out);
    path_.pop_back();
  } else if (is_partial_) {
    AddNulls(node, out);
  }
}

// Its flat name may still be a column's: some taps flatten their schemas and not their records.
void RecordFlattener::AddUndeclared(const JsonToken& member, JsonTokens& out) {
  path_.push_back(member.key);
  std::string& name = texts_.Take();
  schema_.flattening().WriteName(path_, name);
  if (member.kind == JsonKind::kObject && schema_.flattening().Expands(path_.size()) && !schema_.HasColumn(name)) {
    for (const JsonToken& inner : member) AddUndeclared(inner, out);
  } else {
    AddValue(member, name, out);
  }
  path_.pop_back();
}

void RecordFlattener::AddValue(const JsonToken& value, std::string_view name, JsonTokens& out) {
  JsonToken& token = out.emplace_back();
  token.key = name;
  token.kind = value.is_container() ? JsonKind::kString : value.kind;
  token.text = value.text;
  if (!value.is_container()) return;
  std::string& text = texts_.Take();
  AppendCompactJson(value, text);
  token.text = text;
}

void RecordFlattener::AddNulls(const FlatSchema::Node& node, JsonTokens& out) {
  if (node.is_column && node.allows_null) out.push_back({.text = "null", .key = node.name});
  for (const FlatSchema::Node& member : node.members) AddNulls(member, out);
}

}  // namespace lakeload
