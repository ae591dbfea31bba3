#include "expression/compare.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "expression/numbers.h"

namespace lakeload::python {
namespace {

bool IsNan(const Value& value) { return value.Is(Kind::kFloat) && std::isnan(value.real); }

int64_t InstantOf(const Value& temporal) { return temporal.integer - int64_t{temporal.offset_seconds} * 1'000'000; }

// Throws for what Python cannot hash.
size_t HashOf(const Value& key) {
  if (key.Is(Kind::kStr, Kind::kBytes)) return std::hash<std::string_view>()(key.text);
  if (key.is_number()) return std::hash<double>()(key.text.empty() ? ToDouble(key) : NearestDouble(key.text));
  if (!key.is_collection()) return InstantOf(key);
  if (!key.Is(Kind::kTuple)) Raise("{} cannot be a key of a dict or an item of a set", Described(key));
  size_t hash = 0;
  for (const Value& item : BuiltItems(key)) hash = hash * 31 + HashOf(item);
  return hash;
}

void CheckHashable(const Value& key) {
  if (key.is_collection()) HashOf(key);
}

// Whether each key of one dict or set is in the other, and has the same value there.
bool IsWithin(const Value& part, const Value& whole) {
  Arena arena(kMaxBytes);
  KeyedItems keyed(whole.kind, arena);
  keyed.PutAll(whole);
  const bool is_dict = part.Is(Kind::kDict);
  const Items items = ItemsOf(part, arena);
  for (size_t at = 0; at < items.size(); at += is_dict ? 2 : 1) {
    const std::optional<size_t> place = keyed.Find(items[at]);
    if (!place || (is_dict && !IsSameItem(items[at + 1], keyed.items()[*place + 1]))) return false;
  }
  return true;
}

bool AreEqual(const Value& left, const Value& right) {
  if (left.is_number() && right.is_number()) return CompareNumbers(left, right) == 0;
  if (left.Is(Kind::kView, Kind::kSet) && right.Is(Kind::kView, Kind::kSet) &&
      (left.Is(Kind::kView) || right.Is(Kind::kView)))
    Raise("lakeload cannot compare a view of a dict. Put list() or set() around it");
  if (left.kind != right.kind) return false;
  if (left.Is(Kind::kStr, Kind::kBytes)) return left.text == right.text;
  if (!left.is_collection()) return left.has_zone == right.has_zone && InstantOf(left) == InstantOf(right);
  Arena arena(kMaxBytes);
  const Items left_items = ItemsOf(left, arena);
  const Items right_items = ItemsOf(right, arena);
  if (left.Is(Kind::kDict, Kind::kSet)) return left_items.size() == right_items.size() && IsWithin(left, right);
  return std::ranges::equal(left_items, right_items, [&](const Value& a, const Value& b) { return IsSameItem(a, b); });
}

std::partial_ordering OrderOf(Operator op, const Value& left, const Value& right) {
  if (left.is_number() && right.is_number()) {
    const std::partial_ordering order = CompareNumbers(left, right);
    if (order == std::partial_ordering::unordered && (left.Is(Kind::kDecimal) || right.Is(Kind::kDecimal)))
      Raise("{} cannot be used between a Decimal and NaN", SymbolOf(op));
    return order;
  }
  if (left.kind != right.kind || left.Is(Kind::kNone, Kind::kDict, Kind::kView, Kind::kTimeZone))
    RaiseOperands(op, left, right);
  if (left.Is(Kind::kStr, Kind::kBytes)) return left.text <=> right.text;
  if (left.is_temporal()) {
    if (left.has_zone != right.has_zone) Raise("a time with a zone cannot be compared with one that has none");
    return InstantOf(left) <=> InstantOf(right);
  }
  Arena arena(kMaxBytes);
  const Items left_items = ItemsOf(left, arena);
  const Items right_items = ItemsOf(right, arena);
  const std::partial_ordering by_size = left_items.size() <=> right_items.size();
  if (left.Is(Kind::kSet))
    return (by_size < 0 ? IsWithin(left, right) : IsWithin(right, left)) ? by_size : std::partial_ordering::unordered;
  for (size_t at = 0; at < std::min(left_items.size(), right_items.size()); ++at) {
    if (!IsSameItem(left_items[at], right_items[at])) return OrderOf(op, left_items[at], right_items[at]);
  }
  return by_size;
}

bool Contains(const Value& container, const Value& item) {
  if (container.Is(Kind::kStr, Kind::kBytes) && item.kind == container.kind) return container.text.contains(item.text);
  if (container.Is(Kind::kDict)) return !Lookup(container, item).Is(Kind::kAbsent);
  if (!container.is_collection()) RaiseOperands(Operator::kIn, item, container);
  if ((container.Is(Kind::kSet) && !item.Is(Kind::kSet)) || container.text == "dict_keys") CheckHashable(item);
  if (container.is_json) {
    for (const JsonToken& held : *container.token) {
      if (IsSameItem(FromJson(held, container.has_floats), item)) return true;
    }
    return false;
  }
  return std::ranges::any_of(BuiltItems(container), [&](const Value& held) { return IsSameItem(held, item); });
}

}  // namespace

bool Compare(Operator op, const Value& left, const Value& right) {
  switch (op) {
    case Operator::kEqual:
    case Operator::kNotEqual:
      return AreEqual(left, right) == (op == Operator::kEqual);
    case Operator::kIn:
    case Operator::kNotIn:
      return Contains(right, left) == (op == Operator::kIn);
    case Operator::kIs:
    case Operator::kIsNot:
      return (left.kind == right.kind && left.integer == right.integer) == (op == Operator::kIs);
    default:
      const std::partial_ordering order = OrderOf(op, left, right);
      if (order == 0) return op == Operator::kLessOrEqual || op == Operator::kGreaterOrEqual;
      return op <= Operator::kLessOrEqual ? order < 0 : order > 0;
  }
}

bool IsSameItem(const Value& left, const Value& right) {
  // Python's answer depends on whether the two are one object.
  if (IsNan(left) && IsNan(right)) Raise("lakeload cannot compare NaN with NaN inside a list, set or dict");
  return AreEqual(left, right);
}

Value Lookup(const Value& dict, const Value& key) {
  CheckHashable(key);
  if (dict.is_json) {
    const JsonToken* member = key.Is(Kind::kStr) ? dict.token->Find(key.text) : nullptr;
    return member != nullptr ? FromJson(*member, dict.has_floats) : Value();
  }
  const Items items = BuiltItems(dict);
  for (size_t at = 0; at < items.size(); at += 2) {
    if (IsSameItem(items[at], key)) return items[at + 1];
  }
  return {};
}

Value SetOf(const Value& iterable, Arena& arena) {
  if (iterable.Is(Kind::kSet)) return iterable;
  KeyedItems set(Kind::kSet, arena);
  for (const Value& item : Iterate(iterable, arena)) set.Put(item);
  return set.Finish();
}

std::optional<size_t> KeyedItems::Find(const Value& key) const {
  if (places_by_hash_.empty()) {
    for (size_t place = 0; place < items_.size(); place += stride()) {
      if (IsSameItem(items_[place], key)) return place;
    }
    return std::nullopt;
  }
  for (auto [entry, end] = places_by_hash_.equal_range(HashOf(key)); entry != end; ++entry) {
    if (IsSameItem(items_[entry->second], key)) return entry->second;
  }
  return std::nullopt;
}

void KeyedItems::Put(const Value& key, const Value& value) {
  constexpr size_t kMaxScanned = 64;
  CheckHashable(key);
  if (const std::optional<size_t> place = Find(key)) {
    if (kind_ == Kind::kDict) items_[*place + 1] = value;
    return;
  }
  items_.push_back(key);
  if (kind_ == Kind::kDict) items_.push_back(value);
  if (items_.size() <= kMaxScanned) return;
  for (size_t place = places_by_hash_.size() * stride(); place < items_.size(); place += stride())
    places_by_hash_.emplace(HashOf(items_[place]), place);
}

void KeyedItems::PutAll(const Value& other) {
  const Items items = ItemsOf(other, arena_);
  for (size_t at = 0; at < items.size(); at += stride()) Put(items[at], items[at + stride() - 1]);
}

}  // namespace lakeload::python
