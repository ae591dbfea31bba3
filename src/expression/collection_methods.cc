#include <algorithm>

#include "expression/compare.h"
#include "expression/function.h"
#include "expression/operators.h"

// The methods of lists, tuples, dicts and sets that leave them as they are.
namespace lakeload::python {
namespace {

Value ViewOf(const Call& call, std::string_view type) {
  const Items items = ItemsOf(call.self, call.arena);
  Values viewed;
  for (size_t at = 0; at < items.size(); at += 2) {
    viewed.push_back(type == "dict_items" ? NewCollection(Kind::kTuple, items.subspan(at, 2), call.arena)
                                          : items[type == "dict_keys" ? at : at + 1]);
  }
  Value view = NewCollection(Kind::kView, viewed, call.arena);
  view.text = type;
  return view;
}

Value GetMember(const Call& call) {
  const Value found = Lookup(call.self, call[0]);
  return !found.Is(Kind::kAbsent) ? found : call.Has(1) ? call[1] : None();
}

Value CountItems(const Call& call) {
  Arena unpacked(kMaxBytes);
  return Int(std::ranges::count_if(ItemsOf(call.self, unpacked),
                                   [&](const Value& item) { return IsSameItem(item, call[0]); }));
}

Value IndexOfItem(const Call& call) {
  Arena unpacked(kMaxBytes);
  const Items items = ItemsOf(call.self, unpacked);
  const int64_t size = std::ssize(items);
  const int64_t end = std::min(BoundIn(size, call[2], size), size);
  for (int64_t at = std::max<int64_t>(BoundIn(size, call[1], 0), 0); at < end; ++at) {
    if (IsSameItem(items[at], call[0])) return Int(at);
  }
  Raise("index did not find the item");
}

template <Operator kOperator>
Value WithSet(const Call& call) {
  const Value other = SetOf(call[0], call.arena);
  if (kOperator >= Operator::kEqual) return Bool(Compare(kOperator, call.self, other));
  return Calculate(kOperator, call.self, other, call.arena);
}

constexpr uint32_t kOnDict = On(Kind::kDict);
constexpr uint32_t kOnSet = On(Kind::kSet);

constexpr Function kCollectionMethods[] = {
    {kOnDict, "get", "key default? /", GetMember},
    {kOnDict, "keys", "", [](const Call& call) { return ViewOf(call, "dict_keys"); }},
    {kOnDict, "values", "", [](const Call& call) { return ViewOf(call, "dict_values"); }},
    {kOnDict, "items", "", [](const Call& call) { return ViewOf(call, "dict_items"); }},
    {On(Kind::kList, Kind::kDict, Kind::kSet), "copy", "", [](const Call& call) { return call.self; }},
    {On(Kind::kList, Kind::kTuple), "count", "item /", CountItems},
    {On(Kind::kList, Kind::kTuple), "index", "item start? stop? /", IndexOfItem},
    // The parser allows it only on a list that nothing else can see.
    {On(Kind::kList), "pop", "index? /",
     [](const Call& call) { return Subscript(call.self, Int(call.Integer(0, -1))); }},
    {kOnSet, "union", "other /", WithSet<Operator::kBitOr>},
    {kOnSet, "intersection", "other /", WithSet<Operator::kBitAnd>},
    {kOnSet, "difference", "other /", WithSet<Operator::kSubtract>},
    {kOnSet, "symmetric_difference", "other /", WithSet<Operator::kBitXor>},
    {kOnSet, "issubset", "other /", WithSet<Operator::kLessOrEqual>},
    {kOnSet, "issuperset", "other /", WithSet<Operator::kGreaterOrEqual>},
    {kOnSet, "isdisjoint", "other /",
     [](const Call& call) { return Bool(!IsTruthy(WithSet<Operator::kBitAnd>(call))); }},
};

}  // namespace

std::span<const Function> CollectionMethods() { return kCollectionMethods; }

}  // namespace lakeload::python
