#include "json/schema.h"

#include <algorithm>
#include <format>

#include <re2/re2.h>

#include "base/log.h"

namespace lakeload {
namespace {

constexpr size_t kMaxSubschemas = 500'000;

// In the order of their bits.
const Names kTypeNames = {"null", "boolean", "number", "string", "array", "object", "integer"};

[[noreturn]] void RejectKeyword(const JsonToken& keyword, std::string_view wanted) {
  throw BadValue(std::format("the schema is not valid: {} must be {}, not {}. Correct the tap's schema",
                             keyword.key.empty() ? "an entry" : keyword.key, wanted, Excerpt(JsonText(keyword))));
}

const JsonToken& Expect(JsonToken&&, JsonKind) = delete;
const JsonToken& Expect(const JsonToken& keyword, JsonKind kind) {
  if (keyword.kind != kind) RejectKeyword(keyword, "of type " + DescribeTypeBits(TypeBit(kind)));
  return keyword;
}

NumberText NumberOf(const JsonToken& keyword) {
  const std::optional<NumberText> number = NumberText::Parse(Expect(keyword, JsonKind::kNumber).text);
  if (!number) RejectKeyword(keyword, "finite");
  return *number;
}

size_t CountOf(const JsonToken& keyword) {
  const NumberText number = NumberOf(keyword);
  if (number.places() > 0 || keyword.text.starts_with('-')) RejectKeyword(keyword, "a count");
  return number.whole_digits() > 18 ? std::numeric_limits<size_t>::max() : static_cast<size_t>(number.Scaled(0));
}

// Takes the keywords min<suffix> and max<suffix>.
bool SetRange(SchemaNode::Range& range, const JsonToken& keyword, std::string_view suffix) {
  if (keyword.key.size() != suffix.size() + 3 || !keyword.key.ends_with(suffix)) return false;
  if (keyword.key.starts_with("min")) range.least = CountOf(keyword);
  if (keyword.key.starts_with("max")) range.most = CountOf(keyword);
  return true;
}

Names NamesOf(const JsonToken& keyword) {
  Names names;
  for (const JsonToken& name : Expect(keyword, JsonKind::kArray))
    names.emplace_back(Expect(name, JsonKind::kString).text);
  return names;
}

// Counts the subschemas that apply to one value, as references can double them at each step.
class BranchCounter {
 public:
  void Check(const SchemaNode& node) { Count(node, 0); }

 private:
  static constexpr int64_t kMaxBranches = 100'000;
  static constexpr int kMaxChain = 500;

  int64_t Count(const SchemaNode& node, int depth) {
    if (node.checks_type_only) return 1;
    // A loop counts as one here. A value that goes round it is refused then.
    if (const auto [known, is_new] = counts_.try_emplace(&node, 1); !is_new) return known->second;
    if (depth > kMaxChain) {
      throw BadValue(
          std::format("the schema has a chain of more than {} references and branches. Shorten it", kMaxChain));
    }
    int64_t count = 1;
    const auto add = [&](const SchemaNode* branch) { count += branch == nullptr ? 0 : Count(*branch, depth + 1); };
    for (const SchemaNode::Nodes* branches : {&node.all_of, &node.any_of, &node.one_of})
      std::ranges::for_each(*branches, add);
    for (const SchemaNode* branch : {node.must_not, node.condition, node.then, node.otherwise}) add(branch);
    for (const auto& [name, branch] : node.dependents) add(branch);
    if (count > kMaxBranches) {
      throw BadValue(std::format("the schema checks one value against more than {} subschemas. Simplify it",
                                 WithCommas(kMaxBranches)));
    }
    return counts_[&node] = count;
  }

  std::map<const SchemaNode*, int64_t> counts_;
};

}  // namespace

uint8_t TypeBitsOf(const JsonToken& type) {
  uint8_t bits = 0;
  for (const std::string& name : type.kind == JsonKind::kString ? Names{std::string(type.text)} : NamesOf(type)) {
    const auto known = std::ranges::find(kTypeNames, name);
    if (known == kTypeNames.end()) RejectKeyword(type, "one or more of " + Join(kTypeNames));
    bits |= 1 << (known - kTypeNames.begin());
  }
  return bits;
}

std::string DescribeTypeBits(uint8_t bits) {
  Names names;
  for (size_t bit = kTypeNames.size(); bit-- > 0;) {
    if ((bits >> bit & 1) != 0) names.push_back(kTypeNames[bit]);
  }
  return Join(names, " or ");
}

bool SchemaNode::IsCheckedPropertyByProperty() const {
  return (types & TypeBit(JsonKind::kObject)) != 0 && !has_rules_for_every_type() && !property_count.is_limited() &&
         pattern_properties.empty() && property_names == nullptr && dependents.empty() &&
         unevaluated_properties == nullptr;
}

bool SchemaNode::IsCheckedItemByItem() const {
  return (types & TypeBit(JsonKind::kArray)) != 0 && !has_rules_for_every_type() && !item_count.is_limited() &&
         prefix_items.empty() && contains == nullptr && !unique_items && unevaluated_items == nullptr;
}

CompiledSchema::CompiledSchema(const JsonToken& schema, std::string name) : document_(schema), name_(std::move(name)) {
  Compile(schema);
  for (; !pending_.empty(); pending_.pop_front()) Fill(*pending_.front().first, *pending_.front().second);
  BranchCounter branches;
  for (const SchemaNode& node : nodes_) branches.Check(node);
}

// The node is filled later, so that references, however many, need no recursion.
const SchemaNode* CompiledSchema::Compile(const JsonToken& schema) {
  const auto [known, is_new] = compiled_.try_emplace(&schema);
  if (!is_new) return known->second;
  if (compiled_.size() > kMaxSubschemas)
    throw BadValue(std::format("the schema has more than {} subschemas. Simplify it", WithCommas(kMaxSubschemas)));
  pending_.emplace_back(&nodes_.emplace_back(), &schema);
  return known->second = &nodes_.back();
}

void CompiledSchema::Fill(SchemaNode& node, const JsonToken& schema) {
  if (schema.kind == JsonKind::kBoolean) {
    node.types = schema.is_true() ? kAnyTypeBits : 0;
    return;
  }
  for (const JsonToken& keyword : Expect(schema, JsonKind::kObject)) {
    if (keyword.key == "type") {
      node.types = TypeBitsOf(keyword);
    } else if (AddValueKeyword(node, keyword, schema) || AddArrayKeyword(node, keyword) ||
               AddObjectKeyword(node, keyword) || AddLogicKeyword(node, keyword)) {
      node.checks_type_only = false;
    }
  }
}

SchemaNode::Nodes CompiledSchema::CompileEach(const JsonToken& list) {
  SchemaNode::Nodes nodes;
  for (const JsonToken& schema : Expect(list, JsonKind::kArray)) nodes.push_back(Compile(schema));
  return nodes;
}

bool CompiledSchema::AddValueKeyword(SchemaNode& node, const JsonToken& keyword, const JsonToken& schema) {
  const std::string_view name = keyword.key;
  if (name == "const") {
    node.allowed_values.push_back({CanonicalText(keyword)});
  } else if (name == "enum") {
    node.allowed_values.emplace_back();
    for (const JsonToken& value : Expect(keyword, JsonKind::kArray))
      node.allowed_values.back().insert(CanonicalText(value));
  } else if (name == "minimum" || name == "maximum") {
    const JsonToken* exclusive = schema.Find(name == "minimum" ? "exclusiveMinimum" : "exclusiveMaximum");
    const bool draft_4_exclusive = exclusive != nullptr && exclusive->is_true();
    node.limits.push_back({draft_4_exclusive ? exclusive->key : name, keyword.text, NumberOf(keyword)});
  } else if (name == "exclusiveMinimum" || name == "exclusiveMaximum") {
    if (keyword.kind != JsonKind::kBoolean) node.limits.push_back({name, keyword.text, NumberOf(keyword)});
  } else if (name == "multipleOf") {
    const NumberText step = NumberOf(keyword);
    if (!step.is_positive() || step.digit_count() > 36) RejectKeyword(keyword, "positive, with at most 36 digits");
    node.limits.push_back({name, keyword.text, step});
  } else if (name == "pattern") {
    node.pattern = CompilePattern(Expect(keyword, JsonKind::kString).text);
  } else {
    return SetRange(node.length, keyword, "Length");
  }
  return true;
}

bool CompiledSchema::AddArrayKeyword(SchemaNode& node, const JsonToken& keyword) {
  const std::string_view name = keyword.key;
  if (name == "prefixItems" || (name == "items" && keyword.kind == JsonKind::kArray)) {
    node.prefix_items = CompileEach(keyword);
  } else if (name == "items") {
    node.items = Compile(keyword);
  } else if (name == "contains") {
    node.contains = Compile(keyword);
  } else if (name == "uniqueItems") {
    node.unique_items = Expect(keyword, JsonKind::kBoolean).is_true();
  } else if (name == "unevaluatedItems") {
    node.unevaluated_items = Compile(keyword);
  } else {
    return SetRange(node.item_count, keyword, "Items") || SetRange(node.contains_count, keyword, "Contains");
  }
  return true;
}

bool CompiledSchema::AddObjectKeyword(SchemaNode& node, const JsonToken& keyword) {
  const std::string_view name = keyword.key;
  if (name == "properties") {
    for (const JsonToken& each : Expect(keyword, JsonKind::kObject))
      node.properties[std::string(each.key)] = Compile(each);
  } else if (name == "patternProperties") {
    for (const JsonToken& each : Expect(keyword, JsonKind::kObject)) {
      node.pattern_properties.emplace_back(CompilePattern(each.key), Compile(each));
    }
  } else if (name == "additionalProperties") {
    node.additional_properties = Compile(keyword);
  } else if (name == "propertyNames") {
    node.property_names = Compile(keyword);
  } else if (name == "unevaluatedProperties") {
    node.unevaluated_properties = Compile(keyword);
  } else if (name == "required") {
    node.required = NamesOf(keyword);
  } else if (name == "dependentSchemas") {
    for (const JsonToken& each : Expect(keyword, JsonKind::kObject))
      node.dependents.emplace_back(each.key, Compile(each));
  } else if (name == "dependentRequired") {
    for (const JsonToken& each : Expect(keyword, JsonKind::kObject)) {
      nodes_.push_back({.checks_type_only = false, .required = NamesOf(each)});
      node.dependents.emplace_back(each.key, &nodes_.back());
    }
  } else {
    return SetRange(node.property_count, keyword, "Properties");
  }
  return true;
}

bool CompiledSchema::AddLogicKeyword(SchemaNode& node, const JsonToken& keyword) {
  const std::string_view name = keyword.key;
  if (name == "$ref" || name == "$dynamicRef") {
    if (const JsonToken* target = Resolve(Expect(keyword, JsonKind::kString).text)) {
      node.all_of.push_back(Compile(*target));
    } else {
      Warn("{}: values are not checked against $ref {}, which is not in the schema", name_, Excerpt(keyword.text));
    }
  } else if (name == "allOf") {
    std::ranges::copy(CompileEach(keyword), std::back_inserter(node.all_of));
  } else if (name == "anyOf") {
    node.any_of = CompileEach(keyword);
  } else if (name == "oneOf") {
    node.one_of = CompileEach(keyword);
  } else if (name == "not") {
    node.must_not = Compile(keyword);
  } else if (name == "if") {
    node.condition = Compile(keyword);
  } else if (name == "then") {
    node.then = Compile(keyword);
  } else if (name == "else") {
    node.otherwise = Compile(keyword);
  } else {
    return false;
  }
  return true;
}

SchemaNode::Pattern CompiledSchema::CompilePattern(std::string_view pattern) const {
  std::string spelled(pattern);
  re2::RE2::GlobalReplace(&spelled, R"(\\u([0-9a-fA-F]{4}))", R"(\\x{\1})");
  auto compiled = std::make_shared<const re2::RE2>(spelled, re2::RE2::Quiet);
  if (compiled->ok()) return compiled;
  Warn("{}: values are not checked against the pattern {} ({})", name_, Excerpt(pattern), compiled->error());
  return nullptr;
}

const JsonToken* CompiledSchema::FollowPointerStep(const JsonToken& from, std::string step) {
  re2::RE2::GlobalReplace(&step, "~1", "/");
  re2::RE2::GlobalReplace(&step, "~0", "~");
  const auto [members, is_new] = members_.try_emplace(&from);
  if (is_new) {
    for (const JsonToken& member : from) {
      const bool is_item = from.kind == JsonKind::kArray;
      members->second.insert_or_assign(is_item ? std::to_string(members->second.size()) : std::string(member.key),
                                       &member);
    }
  }
  const auto found = members->second.find(step);
  return found == members->second.end() ? nullptr : found->second;
}

const JsonToken* CompiledSchema::FindAnchor(const std::string& name) {
  if (!anchors_) {
    anchors_.emplace();
    for (const JsonToken& token : std::span(&document_, document_.span)) {
      for (const JsonToken* anchor : {token.Find("$anchor"), token.Find("$dynamicAnchor")}) {
        if (anchor != nullptr) anchors_->emplace(anchor->text, &token);
      }
    }
  }
  const auto found = anchors_->find(name);
  return found == anchors_->end() ? nullptr : found->second;
}

const JsonToken* CompiledSchema::Resolve(std::string_view reference) {
  if (!reference.starts_with('#')) return nullptr;
  const std::string fragment = PercentDecode(reference.substr(1));
  if (!fragment.empty() && !fragment.starts_with('/')) return FindAnchor(fragment);
  const JsonToken* target = &document_;
  const Names steps = Split(fragment, '/');
  for (size_t index = 1; index < steps.size() && target != nullptr; ++index)
    target = FollowPointerStep(*target, steps[index]);
  return target;
}

}  // namespace lakeload
