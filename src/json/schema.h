#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/number_text.h"
#include "base/text.h"
#include "json/tokens.h"

namespace re2 {
class RE2;
}

namespace lakeload {

// A set of JSON Schema's types: a bit for each JsonKind, and this one for integers.
inline constexpr uint8_t kIntegerTypeBit = 1 << 6;
inline constexpr uint8_t kAnyTypeBits = 0x7F;
constexpr uint8_t TypeBit(JsonKind kind) { return static_cast<uint8_t>(1 << std::to_underlying(kind)); }

// The set that a "type" keyword names. Throws BadValue for an unknown name.
uint8_t TypeBitsOf(const JsonToken& type);
std::string DescribeTypeBits(uint8_t bits);

// One schema or subschema, compiled. Null pointers and empty lists stand for absent keywords.
struct SchemaNode {
  using Pattern = std::shared_ptr<const re2::RE2>;
  using Nodes = std::vector<const SchemaNode*>;

  // Most steps of a search then compare only lengths.
  struct ShortestFirst {
    using is_transparent = void;
    bool operator()(std::string_view a, std::string_view b) const {
      return a.size() != b.size() ? a.size() < b.size() : std::ranges::lexicographical_compare(a, b);
    }
  };
  struct Limit {
    std::string_view keyword;
    std::string_view text;
    NumberText number;
  };

  struct Range {
    size_t least = 0;
    size_t most = std::numeric_limits<size_t>::max();
    bool is_limited() const { return least > 0 || most < std::numeric_limits<size_t>::max(); }
  };

  uint8_t types = kAnyTypeBits;
  bool checks_type_only = true;

  std::vector<std::set<std::string>> allowed_values;  // From enum and const, as CanonicalText.
  std::vector<Limit> limits;                          // Bounds and multipleOf.
  Range length;
  Pattern pattern;

  Range item_count;
  Nodes prefix_items;
  const SchemaNode* items = nullptr;
  const SchemaNode* contains = nullptr;
  Range contains_count = {.least = 1};
  bool unique_items = false;
  const SchemaNode* unevaluated_items = nullptr;

  Range property_count;
  std::map<std::string, const SchemaNode*, ShortestFirst> properties;
  std::vector<std::pair<Pattern, const SchemaNode*>> pattern_properties;
  const SchemaNode* additional_properties = nullptr;
  const SchemaNode* property_names = nullptr;
  Names required;
  std::vector<std::pair<std::string, const SchemaNode*>> dependents;  // dependentRequired and dependentSchemas.
  const SchemaNode* unevaluated_properties = nullptr;

  Nodes all_of;  // $ref is one of these.
  Nodes any_of;
  Nodes one_of;
  const SchemaNode* must_not = nullptr;
  const SchemaNode* condition = nullptr;
  const SchemaNode* then = nullptr;
  const SchemaNode* otherwise = nullptr;

  bool has_rules_for_every_type() const {
    return !allowed_values.empty() || !all_of.empty() || !any_of.empty() || !one_of.empty() || must_not != nullptr ||
           condition != nullptr;
  }

  // Whether checking an object's properties one by one, with `required` and `additional_properties`, says it all.
  bool IsCheckedPropertyByProperty() const;
  // For such a schema. Null if any value will do.
  const SchemaNode* RuleOfProperty(std::string_view name) const {
    const auto declared = properties.find(name);
    return declared != properties.end() ? declared->second : additional_properties;
  }
  // Whether checking an array's items with `items` says it all.
  bool IsCheckedItemByItem() const;
};

// A JSON Schema (draft 2020-12, and draft 4's forms of exclusive bounds and tuples), compiled once. `format` is not a
// check. A pattern that RE2 cannot run, or a $ref to another document, is warned of and not checked.
class CompiledSchema {
 public:
  // `schema` must outlive this. Throws BadValue for a keyword whose value is not valid, and for a schema
  // that is past a limit. `name` starts the warnings.
  CompiledSchema(const JsonToken& schema, std::string name);

  const SchemaNode& root() const { return nodes_.front(); }

 private:
  const SchemaNode* Compile(const JsonToken& schema);
  void Fill(SchemaNode& node, const JsonToken& schema);
  SchemaNode::Nodes CompileEach(const JsonToken& list);
  bool AddValueKeyword(SchemaNode& node, const JsonToken& keyword, const JsonToken& schema);
  bool AddArrayKeyword(SchemaNode& node, const JsonToken& keyword);
  bool AddObjectKeyword(SchemaNode& node, const JsonToken& keyword);
  bool AddLogicKeyword(SchemaNode& node, const JsonToken& keyword);
  SchemaNode::Pattern CompilePattern(std::string_view pattern) const;
  const JsonToken* Resolve(std::string_view reference);
  const JsonToken* FollowPointerStep(const JsonToken& from, std::string step);
  const JsonToken* FindAnchor(const std::string& name);

  const JsonToken& document_;
  std::string name_;
  std::deque<SchemaNode> nodes_;
  std::map<const JsonToken*, const SchemaNode*> compiled_;
  std::deque<std::pair<SchemaNode*, const JsonToken*>> pending_;
  // Made when a reference first needs them.
  using TokensByName = std::map<std::string, const JsonToken*>;
  std::map<const JsonToken*, TokensByName> members_;
  std::optional<TokensByName> anchors_;
};

}  // namespace lakeload
