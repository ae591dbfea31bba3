#include "json/validate.h"

#include <format>

#include <re2/re2.h>

namespace lakeload {
namespace {

// The members of a value that some keyword has looked at, for unevaluatedItems and unevaluatedProperties.
using Evaluated = std::vector<const JsonToken*>;

bool MeetsLimit(std::string_view text, const SchemaNode::Limit& limit) {
  const std::optional<NumberText> number = NumberText::Parse(text);
  if (limit.keyword == "multipleOf") return number && number->IsMultipleOf(limit.number);
  if (text == "NaN") return true;
  const std::strong_ordering order = number ? number->Compare(limit.number) : (text[0] == '-' ? -1 : 1) <=> 0;
  if (order == 0) return !limit.keyword.starts_with("exclusive");
  return (order > 0) == limit.keyword.ends_with("inimum");
}

class Validator {
 public:
  // Puts the reason for a failure in `why`, unless that is null.
  Validator(std::string* why, int64_t& steps, int depth = 0) : why_(why), steps_(steps), depth_(depth) {}

  bool Check(const JsonToken& value, const SchemaNode& schema, Evaluated* evaluated = nullptr) {
    if (!HasType(value, schema.types)) {
      return Reject(value, [&] {
        return schema.types == 0 ? "is not allowed here" : "is not of type " + DescribeTypeBits(schema.types);
      });
    }
    if (schema.checks_type_only) return true;
    if (++depth_ > kMaxDepth) throw BadValue("the schema refers to itself without end. Correct the tap's schema");
    // Branches that refer to each other take twice as long for each level of the value.
    if (++steps_ > kMaxSteps) {
      throw BadValue(std::format(
          "checking it against its schema takes more than {} steps. Simplify the schema, or add --no-validate",
          WithCommas(kMaxSteps)));
    }
    const SchemaNode* rest = value.kind == JsonKind::kArray ? schema.unevaluated_items : schema.unevaluated_properties;
    Evaluated own;
    Evaluated* seen = evaluated != nullptr || rest != nullptr ? &own : nullptr;
    const bool valid = CheckKind(value, schema, seen) && CheckLogic(value, schema, seen) &&
                       (rest == nullptr || CheckUnevaluated(value, *rest, own));
    if (valid && evaluated != nullptr) evaluated->insert(evaluated->end(), own.begin(), own.end());
    --depth_;
    return valid;
  }

 private:
  static constexpr int kMaxDepth = 1000;
  static constexpr int64_t kMaxSteps = 50'000'000;

  bool Reject(const JsonToken& value, const auto& reason) {
    if (why_ != nullptr) *why_ = std::format("{} {}", Excerpt(JsonText(value)), reason());
    return false;
  }

  bool Passes(const JsonToken& value, const SchemaNode& schema, Evaluated* evaluated = nullptr) const {
    return Validator(nullptr, steps_, depth_).Check(value, schema, evaluated);
  }

  bool CheckMember(const JsonToken& member, const SchemaNode& schema, Evaluated* evaluated) {
    if (evaluated != nullptr) evaluated->push_back(&member);
    if ((schema.checks_type_only && HasType(member, schema.types)) || Check(member, schema)) return true;
    if (why_ != nullptr && !member.key.empty()) *why_ = std::format("{}: {}", Excerpt(member.key), *why_);
    return false;
  }

  bool CheckCount(const JsonToken& value, size_t count, const SchemaNode::Range& range, std::string_view things) {
    return (count >= range.least && count <= range.most) || Reject(value, [&] {
             return count < range.least ? std::format("has fewer than {} {}", range.least, things)
                                        : std::format("has more than {} {}", range.most, things);
           });
  }

  bool CheckKind(const JsonToken& value, const SchemaNode& schema, Evaluated* evaluated) {
    for (const std::set<std::string>& allowed : schema.allowed_values) {
      if (!allowed.contains(CanonicalText(value))) return Reject(value, [] { return "is not an allowed value"; });
    }
    switch (value.kind) {
      case JsonKind::kNumber:
        return std::ranges::all_of(schema.limits, [&](const SchemaNode::Limit& limit) {
          return MeetsLimit(value.text, limit) ||
                 Reject(value, [&] { return std::format("breaks {} {}", limit.keyword, limit.text); });
        });
      case JsonKind::kString:
        if (schema.pattern && !re2::RE2::PartialMatch(value.text, *schema.pattern)) {
          return Reject(value, [&] { return "does not match the pattern " + schema.pattern->pattern(); });
        }
        return !schema.length.is_limited() ||
               CheckCount(value, CountCodePoints(value.text), schema.length, "characters");
      case JsonKind::kArray:
        return CheckArray(value, schema, evaluated);
      case JsonKind::kObject:
        return CheckObject(value, schema, evaluated);
      default:
        return true;
    }
  }

  bool CheckArray(const JsonToken& array, const SchemaNode& schema, Evaluated* evaluated) {
    size_t count = 0;
    size_t contained = 0;
    std::set<std::string> distinct;
    for (const JsonToken& item : array) {
      const SchemaNode* rule = count < schema.prefix_items.size() ? schema.prefix_items[count] : schema.items;
      ++count;
      if (rule != nullptr && !CheckMember(item, *rule, evaluated)) return false;
      if (schema.unique_items && !distinct.insert(CanonicalText(item)).second) {
        return Reject(array, [] { return "holds an item twice"; });
      }
      if (schema.contains != nullptr && Passes(item, *schema.contains)) {
        ++contained;
        if (evaluated != nullptr) evaluated->push_back(&item);
      }
    }
    return CheckCount(array, count, schema.item_count, "items") &&
           (schema.contains == nullptr || CheckCount(array, contained, schema.contains_count, "matching items"));
  }

  bool CheckProperty(const JsonToken& member, const SchemaNode& schema, Evaluated* evaluated) {
    if (schema.property_names != nullptr &&
        !Check({.kind = JsonKind::kString, .text = member.key}, *schema.property_names)) {
      return false;
    }
    const auto declared = schema.properties.find(member.key);
    bool is_additional = declared == schema.properties.end();
    if (!is_additional && !CheckMember(member, *declared->second, evaluated)) return false;
    for (const auto& [pattern, rule] : schema.pattern_properties) {
      if (pattern && !re2::RE2::PartialMatch(member.key, *pattern)) continue;
      is_additional = false;
      if (pattern && !CheckMember(member, *rule, evaluated)) return false;
    }
    return !is_additional || schema.additional_properties == nullptr ||
           CheckMember(member, *schema.additional_properties, evaluated);
  }

  bool CheckObject(const JsonToken& object, const SchemaNode& schema, Evaluated* evaluated) {
    size_t count = 0;
    for (const JsonToken& member : object) {
      ++count;
      if (!CheckProperty(member, schema, evaluated)) return false;
    }
    for (const std::string& name : schema.required) {
      if (object.Find(name) == nullptr) return Reject(object, [&] { return "lacks the required property " + name; });
    }
    for (const auto& [name, rule] : schema.dependents) {
      if (object.Find(name) != nullptr && !Check(object, *rule, evaluated)) return false;
    }
    return CheckCount(object, count, schema.property_count, "properties");
  }

  bool CheckLogic(const JsonToken& value, const SchemaNode& schema, Evaluated* evaluated) {
    for (const SchemaNode* part : schema.all_of) {
      if (!Check(value, *part, evaluated)) return false;
    }
    const auto passes = [&](const SchemaNode* branch) { return Passes(value, *branch, evaluated); };
    // Every branch that passes adds to what has been evaluated.
    if (!schema.any_of.empty() && (evaluated != nullptr ? std::ranges::count_if(schema.any_of, passes) == 0
                                                        : std::ranges::none_of(schema.any_of, passes))) {
      return Reject(value, [] { return "fits no branch of anyOf"; });
    }
    if (!schema.one_of.empty() && std::ranges::count_if(schema.one_of, passes) != 1) {
      return Reject(value, [] { return "does not fit exactly one branch of oneOf"; });
    }
    if (schema.must_not != nullptr && Passes(value, *schema.must_not)) {
      return Reject(value, [] { return "fits what `not` rules out"; });
    }
    if (schema.condition == nullptr) return true;
    const SchemaNode* consequence = passes(schema.condition) ? schema.then : schema.otherwise;
    return consequence == nullptr || Check(value, *consequence, evaluated);
  }

  bool CheckUnevaluated(const JsonToken& value, const SchemaNode& rule, Evaluated& evaluated) {
    const std::set<const JsonToken*> seen(evaluated.begin(), evaluated.end());
    for (const JsonToken& member : value) {
      if (!seen.contains(&member) && !CheckMember(member, rule, &evaluated)) return false;
    }
    return true;
  }

  std::string* why_;
  int64_t& steps_;
  int depth_;
};

}  // namespace

bool Satisfies(const JsonToken& value, const SchemaNode& schema) {
  if (schema.checks_type_only) return HasType(value, schema.types);
  // The short way for the commonest nested schema, which only lists its properties.
  if (value.kind == JsonKind::kObject && schema.required.empty() && schema.IsCheckedPropertyByProperty()) {
    for (const JsonToken& member : value) {
      if (const SchemaNode* rule = schema.RuleOfProperty(member.key); rule != nullptr && !Satisfies(member, *rule))
        return false;
    }
    return true;
  }
  int64_t steps = 0;
  return Validator(nullptr, steps).Check(value, schema);
}

std::string ExplainViolation(const JsonToken& value, const SchemaNode& schema) {
  std::string why;
  int64_t steps = 0;
  Validator(&why, steps).Check(value, schema);
  return why;
}

}  // namespace lakeload
