#include "expression/operators.h"

#include <algorithm>

#include "base/text.h"
#include "expression/calendar.h"
#include "expression/compare.h"
#include "expression/formatting.h"
#include "expression/numbers.h"
#include "expression/unicode.h"

namespace lakeload::python {
namespace {

bool IsSequence(const Value& value) { return value.Is(Kind::kStr, Kind::kBytes, Kind::kList, Kind::kTuple); }

size_t LengthOf(const Value& sequence) {
  if (sequence.is_collection()) return sequence.is_json ? sequence.token->CountMembers() : BuiltItems(sequence).size();
  return sequence.Is(Kind::kStr) ? CountCodePoints(sequence.text) : sequence.text.size();
}

[[noreturn]] void RaiseTooLong(Operator op) {
  Raise("{} would make something longer than {}, which stream maps do not allow", SymbolOf(op), WithCommas(kMaxLength));
}

Value Concatenate(const Value& left, const Value& right, Arena& arena) {
  if (left.is_collection()) {
    const Items head = ItemsOf(left, arena);
    const Items tail = ItemsOf(right, arena);
    if (head.size() + tail.size() > kMaxLength) RaiseTooLong(Operator::kAdd);
    Values items(head.begin(), head.end());
    items.insert(items.end(), tail.begin(), tail.end());
    return NewCollection(left.kind, items, arena);
  }
  const size_t size = left.text.size() + right.text.size();
  if (size > kMaxLength && LengthOf(left) + LengthOf(right) > kMaxLength) RaiseTooLong(Operator::kAdd);
  char* const start = arena.Allocate(size);
  std::ranges::copy(right.text, std::ranges::copy(left.text, start).out);
  return {.kind = left.kind, .text = {start, size}};
}

Value Repeat(const Value& sequence, const Value& times, Arena& arena) {
  const Items once = sequence.is_collection() ? ItemsOf(sequence, arena) : Items();
  const size_t length = LengthOf(sequence);
  const size_t count = std::max<int64_t>(IntegerFor("*", times), 0);
  if (length == 0) return sequence;
  if (count > kMaxLength / length) RaiseTooLong(Operator::kMultiply);
  Values items;
  std::string text;
  for (size_t done = 0; done < count; ++done) {
    items.insert(items.end(), once.begin(), once.end());
    text += sequence.text;
  }
  if (sequence.is_collection()) return NewCollection(sequence.kind, items, arena);
  return {.kind = sequence.kind, .text = arena.Keep(text)};
}

Value CombineSets(Operator op, const Value& left, const Value& right, Arena& arena) {
  KeyedItems first(Kind::kSet, arena);
  KeyedItems second(Kind::kSet, arena);
  first.PutAll(left);
  second.PutAll(right);
  // Of two equal items, such as 1 and 1.0, an intersection keeps that of the smaller set.
  const bool is_swapped = op == Operator::kBitAnd && second.items().size() <= first.items().size();
  Values items;
  for (const Value& item : (is_swapped ? second : first).items()) {
    if (op == Operator::kBitOr || (is_swapped ? first : second).Has(item) == (op == Operator::kBitAnd))
      items.push_back(item);
  }
  for (const Value& item : second.items()) {
    if ((op == Operator::kBitOr || op == Operator::kBitXor) && !first.Has(item)) items.push_back(item);
  }
  return NewCollection(Kind::kSet, items, arena);
}

}  // namespace

void RaiseOperands(Operator op, const Value& left, const Value& right) {
  const bool mixes =
      (left.Is(Kind::kDecimal) && right.Is(Kind::kFloat)) || (left.Is(Kind::kFloat) && right.Is(Kind::kDecimal));
  Raise("{} cannot be used between {} and {}{}", SymbolOf(op), Described(left), Described(right),
        mixes ? ". A record's fractions are Decimals: put float() around that one" : "");
}

Value Calculate(Operator op, const Value& left, const Value& right, Arena& arena) {
  if (left.is_number() && right.is_number()) return CalculateNumbers(op, left, right, arena);
  if (op == Operator::kAdd && IsSequence(left) && left.kind == right.kind) return Concatenate(left, right, arena);
  if (op == Operator::kMultiply && IsSequence(left) && right.is_int()) return Repeat(left, right, arena);
  if (op == Operator::kMultiply && IsSequence(right) && left.is_int()) return Repeat(right, left, arena);
  if (op == Operator::kModulo && left.Is(Kind::kStr)) return NewStr(Interpolated(left.text, right, arena), arena);
  if (left.is_temporal() || right.is_temporal()) return CalculateTimes(op, left, right, arena);
  if (op == Operator::kBitOr && left.Is(Kind::kDict) && right.Is(Kind::kDict)) {
    KeyedItems merged(Kind::kDict, arena);
    merged.PutAll(left);
    merged.PutAll(right);
    return merged.Finish();
  }
  if (left.Is(Kind::kSet) && right.Is(Kind::kSet) && (op == Operator::kSubtract || op >= Operator::kBitAnd))
    return CombineSets(op, left, right, arena);
  RaiseOperands(op, left, right);
}

Value Subscript(const Value& container, const Value& key) {
  if (container.Is(Kind::kDict)) return Lookup(container, key);
  if (!IsSequence(container)) Raise("[...] cannot be used on {}", Described(container));
  if (!key.is_int()) Raise("the index of {} must be an int, not {}", Described(container), Described(key));
  const auto size = static_cast<int64_t>(LengthOf(container));
  const int64_t at = BoundIn(size, key, 0);
  if (at < 0 || at >= size) Raise("the index is outside {}", container.Is(Kind::kStr) ? "the string" : "the list");
  if (container.is_json) {
    JsonToken::Iterator item = container.token->begin();
    for (int64_t passed = 0; passed < at; ++passed) ++item;
    return FromJson(*item, container.has_floats);
  }
  if (container.is_collection()) return BuiltItems(container)[at];
  if (container.Is(Kind::kBytes)) return Int(static_cast<unsigned char>(container.text[at]));
  return Str(FirstCharacter(container.text.substr(FirstCodePoints(container.text, at).size())).text);
}

int64_t BoundIn(int64_t size, const Value& bound, int64_t otherwise) {
  if (!bound.is_given()) return otherwise;
  if (bound.Is(Kind::kBigInt)) return bound.text.starts_with('-') ? INT64_MIN : INT64_MAX;
  const int64_t index = IntegerFor("a position", bound);
  return index < 0 ? index + size : index;
}

Value Slice(const Value& sequence, const Value& start, const Value& stop, const Value& step, Arena& arena) {
  if (!IsSequence(sequence)) Raise("{} cannot be sliced", Described(sequence));
  const int64_t stride = std::clamp<int64_t>(BoundIn(0, step, 1), -INT32_MAX, INT32_MAX);
  if (stride == 0) Raise("the step of a slice cannot be zero");
  const bool is_run = sequence.Is(Kind::kStr) && stride == 1;
  const Items items = is_run ? Items() : Iterate(sequence, arena);
  const auto size = static_cast<int64_t>(is_run ? LengthOf(sequence) : items.size());
  const int64_t low = stride > 0 ? 0 : -1;
  const int64_t high = low + size;
  const int64_t first = std::clamp(BoundIn(size, start, stride > 0 ? low : high), low, high);
  const int64_t end = std::clamp(BoundIn(size, stop, stride > 0 ? high : low), low, high);
  if (is_run) {
    const std::string_view rest = sequence.text.substr(FirstCodePoints(sequence.text, first).size());
    return Str(FirstCodePoints(rest, std::max<int64_t>(end - first, 0)));
  }
  Values chosen;
  for (int64_t at = first; stride > 0 ? at < end : at > end; at += stride) chosen.push_back(items[at]);
  if (sequence.is_collection()) return NewCollection(sequence.kind, chosen, arena);
  std::string text;
  for (const Value& item : chosen) item.Is(Kind::kStr) ? text += item.text : text += static_cast<char>(item.integer);
  return {.kind = sequence.kind, .text = arena.Keep(text)};
}

}  // namespace lakeload::python
