#include "expression/interpreter.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "expression/formatting.h"
#include "expression/numbers.h"
#include "expression/printing.h"

namespace lakeload::python {
namespace {

// For all the comprehensions of one evaluation together, as in simpleeval.
constexpr int kMaxLoopSteps = 10'000;

bool IsMethodOfDict(std::string_view name) {
  constexpr auto kMethods = std::to_array<std::string_view>(
      {"clear", "copy", "fromkeys", "get", "items", "keys", "pop", "popitem", "setdefault", "update", "values"});
  return std::ranges::contains(kMethods, name);
}

}  // namespace

// A collection in the making.
struct Interpreter::Gathered {
  Kind kind;
  size_t first_local;
  KeyedItems keyed;
  Values listed;
};

Value Interpreter::Evaluate(const Node& node) {
  const std::vector<Node>& children = node.children;
  switch (node.form) {
    case Form::kConstant:
      return node.constant;
    case Form::kName:
      return ValueOfName(node);
    case Form::kAttribute:
    case Form::kCall:
      return Invoke(node);
    case Form::kSubscript:
    case Form::kSlice:
      return Subscripted(node);
    case Form::kUnary:
      return CalculateUnary(node.op, Evaluate(children[0]), arena_);
    case Form::kNot:
      return Bool(!IsTruthy(Evaluate(children[0])));
    case Form::kBinary: {
      const Value left = Evaluate(children[0]);
      return Calculate(node.op, left, Evaluate(children[1]), arena_);
    }
    case Form::kAnd:
    case Form::kOr:
      for (const Node& operand : std::span(children).first(children.size() - 1)) {
        if (const Value value = Evaluate(operand); IsTruthy(value) == (node.form == Form::kOr)) return value;
      }
      return Evaluate(children.back());
    case Form::kComparison:
      return Bool(HoldsThroughout(node));
    case Form::kConditional:
      return Evaluate(children[IsTruthy(Evaluate(children[0])) ? 1 : 2]);
    case Form::kJoinedText:
      return JoinParts(node);
    case Form::kFormatted: {
      const Value value = Evaluate(children[0]);
      return NewStr(Formatted(value, Evaluate(children[1]).text, arena_), arena_);
    }
    default:
      return Collect(node);
  }
}

Value Interpreter::ValueOfName(const Node& node) const {
  for (const auto& [name, value] : locals_ | std::views::reverse) {
    if (name == node.name) return value;
  }
  if (node.meaning == Meaning::kStreamName) return Str(scope_.stream_name);
  if (node.meaning == Meaning::kConfig && scope_.config != nullptr) return FromJson(*scope_.config, true);
  if (scope_.record == nullptr || node.meaning == Meaning::kConfig)
    throw MissingName(std::format("the name {} means nothing here", node.name));
  if (node.meaning == Meaning::kOriginalStreamName) return Str(scope_.original_stream_name);
  if (node.meaning == Meaning::kRecord) return FromJson(*scope_.record, false);
  const bool is_self = node.meaning == Meaning::kSelf && !scope_.property.empty();
  const JsonToken* property = is_self ? scope_.record->Find(scope_.property) : nullptr;
  if (property == nullptr) property = scope_.record->Find(node.name);
  if (property == nullptr)
    throw MissingName(std::format("the record has no property {0}. If it may be missing, write _.get('{0}')",
                                  is_self ? scope_.property : node.name));
  return FromJson(*property, false);
}

Value Interpreter::Invoke(const Node& node) {
  Call call{arena_, node.name, Evaluate(node.children[0])};
  for (const Binding& binding : node.bindings) {
    if ((binding.function->receivers & On(call.self.kind)) == 0) continue;
    const std::span<Value> arguments = arena_.New<Value>(binding.width);
    for (size_t at = 0; at < binding.parameters.size(); ++at)
      arguments[binding.parameters[at]] = Evaluate(node.children[at + 1]);
    call.arguments = arguments;
    return binding.function->run(call);
  }
  if (node.form == Form::kAttribute) return AttributeOf(node, call.self);
  const bool has_method = std::ranges::any_of(FindFunctions(node.name, false, false), [&](const Function* method) {
    return (method->receivers & On(call.self.kind)) != 0;
  });
  Raise(".{}() cannot be called on {}{}", node.name, Described(call.self), has_method ? " with these arguments" : "");
}

Value Interpreter::AttributeOf(const Node& node, const Value& object) {
  if (!object.Is(Kind::kDict)) Raise(".{} cannot be read from {}", node.name, Described(object));
  if (IsMethodOfDict(node.name))
    Raise(".{0} is a method of every dict. For a key of that name, write ['{0}']", node.name);
  const Value member = Lookup(object, Str(node.name));
  if (member.Is(Kind::kAbsent)) RaiseMissingKey(object, Str(node.name), true);
  return member;
}

Value Interpreter::Subscripted(const Node& node) {
  const Value container = Evaluate(node.children[0]);
  const Value key = Evaluate(node.children[1]);
  if (node.form == Form::kSlice) {
    const Value stop = Evaluate(node.children[2]);
    return Slice(container, key, stop, Evaluate(node.children[3]), arena_);
  }
  const Value item = Subscript(container, key);
  if (item.Is(Kind::kAbsent)) RaiseMissingKey(container, key, node.children[1].form == Form::kConstant);
  return item;
}

void Interpreter::RaiseMissingKey(const Value& dict, const Value& key, bool is_spelled_out) {
  const JsonToken* const token = dict.is_json ? dict.token : &JsonToken::None();
  const std::string problem =
      std::format("{} has no {}. If it may be missing, use .get()",
                  token == scope_.record   ? "the record"
                  : token == scope_.config ? "stream_map_config"
                                           : "a dict",
                  is_spelled_out || !hides_values_ ? "key " + Excerpt(ReprOf(key, arena_)) : "such key");
  if (token == scope_.record) throw MissingName(problem);
  throw BadValue(problem);
}

bool Interpreter::HoldsThroughout(const Node& comparison) {
  Value left = Evaluate(comparison.children[0]);
  for (const Node& step : std::span(comparison.children).subspan(1)) {
    const Value right = Evaluate(step.children[0]);
    if (!Compare(step.op, left, right)) return false;
    left = right;
  }
  return true;
}

Value Interpreter::Collect(const Node& node) {
  Gathered gathered{node.makes, locals_.size(), KeyedItems(node.makes, arena_)};
  for (const Node& item : node.children) Gather(item, gathered);
  locals_.resize(gathered.first_local);
  if (node.makes == Kind::kDict || node.makes == Kind::kSet) return gathered.keyed.Finish();
  return NewCollection(node.makes, gathered.listed, arena_);
}

void Interpreter::Gather(const Node& item, Gathered& gathered) {
  const std::span<const Node> children = item.children;
  if (item.form == Form::kLoop) {
    const Items items = Iterate(Evaluate(children[1]), arena_);
    for (const Value& value : items) {
      if (++loop_steps_ > kMaxLoopSteps)
        Raise("stream maps do not allow comprehensions to go through more than {} items", WithCommas(kMaxLoopSteps));
      Assign(children[0], value, gathered.first_local);
      if (std::ranges::all_of(children.subspan(2, children.size() - 3),
                              [&](const Node& test) { return IsTruthy(Evaluate(test)); }))
        Gather(children.back(), gathered);
    }
  } else if (item.form == Form::kPair) {
    const Value value = Evaluate(children[1]);
    gathered.keyed.Put(Evaluate(children[0]), value);
  } else if (item.form == Form::kSpread && gathered.kind == Kind::kDict) {
    const Value other = Evaluate(children[0]);
    if (!other.Is(Kind::kDict)) Raise("** needs a dict, but got {}", Described(other));
    gathered.keyed.PutAll(other);
  } else if (item.form == Form::kSpread) {
    const Items items = Iterate(Evaluate(children[0]), arena_);
    CheckSize((gathered.listed.size() + items.size()) * sizeof(Value));
    gathered.listed.insert(gathered.listed.end(), items.begin(), items.end());
  } else if (gathered.kind == Kind::kSet) {
    gathered.keyed.Put(Evaluate(item));
  } else {
    gathered.listed.push_back(Evaluate(item));
  }
}

void Interpreter::Assign(const Node& target, const Value& value, size_t first_local) {
  if (target.form != Form::kName) {
    // Unlike Python, simpleeval does not mind if the counts differ.
    const Items items = Iterate(value, arena_);
    for (size_t at = 0; at < std::min(items.size(), target.children.size()); ++at)
      Assign(target.children[at], items[at], first_local);
    return;
  }
  for (auto& [name, held] : std::span(locals_).subspan(first_local)) {
    if (name != target.name) continue;
    held = value;
    return;
  }
  locals_.emplace_back(target.name, value);
}

Value Interpreter::JoinParts(const Node& node) {
  std::string text;
  for (const Node& part : node.children) {
    const std::string_view piece = StrOf(Evaluate(part), arena_);
    if (piece.size() > kMaxLength && CountCodePoints(piece) > kMaxLength)
      Raise("stream maps do not allow a part of an f-string to be longer than {} characters", WithCommas(kMaxLength));
    text += piece;
    CheckSize(text.size());
  }
  return NewStr(text, arena_);
}

}  // namespace lakeload::python
