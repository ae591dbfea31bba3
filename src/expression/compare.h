#pragma once

#include <cstddef>
#include <optional>
#include <unordered_map>

#include "expression/operators.h"
#include "expression/value.h"

// Equality, order and membership, and the dicts and sets that rest on them. What a comparison unpacks from JSON
// is freed when it ends, so that one in a loop does not use up the memory of the evaluation.
namespace lakeload::python {

// For the operators from kEqual on. Of `is`, one side must be None or a bool.
bool Compare(Operator op, const Value& left, const Value& right);

// Equality as a collection tests it.
bool IsSameItem(const Value& left, const Value& right);

// Absent if the dict lacks the key.
Value Lookup(const Value& dict, const Value& key);

// What set() makes of it.
Value SetOf(const Value& iterable, Arena& arena);

// A dict or a set in the making. A key keeps its first place and its last value.
class KeyedItems {
 public:
  KeyedItems(Kind kind, Arena& arena) : kind_(kind), arena_(arena) {}

  void Put(const Value& key, const Value& value = {});
  // From a collection of the same kind.
  void PutAll(const Value& other);

  bool Has(const Value& key) const { return Find(key).has_value(); }
  // The key's place in items().
  std::optional<size_t> Find(const Value& key) const;

  Items items() const { return items_; }
  Value Finish() const { return NewCollection(kind_, items_, arena_); }

 private:
  size_t stride() const { return kind_ == Kind::kDict ? 2 : 1; }

  Kind kind_;
  Arena& arena_;
  Values items_;
  std::unordered_multimap<size_t, size_t> places_by_hash_;  // Empty while a scan is faster.
};

}  // namespace lakeload::python
