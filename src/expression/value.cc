#include "expression/value.h"

#include <algorithm>
#include <array>

#include "base/number_text.h"
#include "base/text.h"
#include "expression/compare.h"
#include "expression/numbers.h"
#include "expression/unicode.h"

namespace lakeload::python {

struct Collection {
  Items items;
  size_t bytes = 0;  // With shared items counted each time that they appear.
  int depth = 1;     // Not counting JSON, whose parser has a limit of its own.
};

namespace {

constexpr int kMaxValueDepth = 250;

size_t ExpandedBytes(const Value& value) {
  if (!value.is_collection()) return value.text.size();
  if (!value.is_json) return value.collection->bytes;
  size_t bytes = 0;
  for (const JsonToken& token : std::span(value.token, value.token->span))
    bytes += sizeof(Value) + token.key.size() + token.text.size();
  return bytes;
}

}  // namespace

Value NewCollection(Kind kind, Items items, Arena& arena) {
  Collection collection{.items = arena.Keep(items)};
  for (const Value& item : items) {
    collection.bytes += sizeof(Value) + ExpandedBytes(item);
    CheckSize(collection.bytes);
    if (item.is_collection() && !item.is_json)
      collection.depth = std::max(collection.depth, item.collection->depth + 1);
  }
  if (collection.depth > kMaxValueDepth) Raise("values are nested more than {} deep", kMaxValueDepth);
  return {.kind = kind, .collection = arena.Keep(std::span<const Collection>(&collection, 1)).data()};
}

Value FromJsonNumber(std::string_view text, bool has_floats) {
  if (const std::optional<int64_t> integer = IntegerOf<int64_t>(text)) return Int(*integer);
  if (std::ranges::all_of(text.substr(1), IsDigit)) return {.kind = Kind::kBigInt, .text = text};
  if (has_floats || !IsDigit(text.back())) return Float(NearestDouble(text));
  return {.kind = Kind::kDecimal, .text = text};
}

Value FromJson(const JsonToken& token, bool has_floats) {
  switch (token.kind) {
    case JsonKind::kNull:
      return None();
    case JsonKind::kBoolean:
      return Bool(token.is_true());
    case JsonKind::kNumber:
      return FromJsonNumber(token.text, has_floats);
    case JsonKind::kString:
      return Str(token.text);
    default:
      const Kind kind = token.kind == JsonKind::kArray ? Kind::kList : Kind::kDict;
      return {.kind = kind, .is_json = true, .has_floats = has_floats, .token = &token};
  }
}

Items BuiltItems(const Value& collection) { return collection.collection->items; }

Items ItemsOf(const Value& collection, Arena& arena) {
  if (!collection.is_json) return BuiltItems(collection);
  if (collection.Is(Kind::kDict)) {
    KeyedItems members(Kind::kDict, arena);
    for (const JsonToken& member : *collection.token)
      members.Put(Str(member.key), FromJson(member, collection.has_floats));
    return arena.Keep(members.items());
  }
  Values items;
  items.reserve(collection.token->CountMembers());
  for (const JsonToken& item : *collection.token) items.push_back(FromJson(item, collection.has_floats));
  return arena.Keep(Items(items));
}

Items Iterate(const Value& value, Arena& arena) {
  Values visited;
  if (value.Is(Kind::kStr, Kind::kBytes)) CheckSize(value.text.size() * sizeof(Value));
  if (value.Is(Kind::kStr)) {
    for (const Character& character : Characters(value.text)) visited.push_back(Str(character.text));
  } else if (value.Is(Kind::kBytes)) {
    for (const char byte : value.text) visited.push_back(Int(static_cast<unsigned char>(byte)));
  } else if (value.Is(Kind::kDict)) {
    const Items items = ItemsOf(value, arena);
    for (size_t at = 0; at < items.size(); at += 2) visited.push_back(items[at]);
  } else if (value.is_collection()) {
    const Items items = ItemsOf(value, arena);
    // Python orders strings differently in each run, so any order is right for them. Not so for the rest.
    if (value.Is(Kind::kSet) && items.size() > 1 &&
        !std::ranges::all_of(items, [](const Value& item) { return item.Is(Kind::kStr); }))
      Raise(
          "lakeload cannot put a set in Python's order unless it holds only strings. Use dict.fromkeys(...) for "
          "distinct items");
    return items;
  } else {
    Raise("{} has no items to go through", Described(value));
  }
  return arena.Keep(Items(visited));
}

bool IsTruthy(const Value& value) {
  if (value.Is(Kind::kBool, Kind::kInt, Kind::kTimeDelta)) return value.integer != 0;
  if (value.Is(Kind::kStr, Kind::kBytes)) return !value.text.empty();
  if (value.Is(Kind::kFloat)) return value.real != 0;
  if (value.Is(Kind::kDecimal)) return value.text.find_first_of("123456789") < value.text.find_first_of("eE");
  if (value.is_collection()) return value.is_json ? value.token->span > 1 : !value.collection->items.empty();
  return value.is_given();
}

std::string_view Described(const Value& value) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"nothing", "None", "a bool", "an int", "an int", "a float", "a Decimal", "a str", "bytes", "a list", "a tuple",
       "a set", "a dict", "a view of a dict", "a date", "a datetime", "a time", "a timedelta", "a timezone"});
  return kNames.at(static_cast<size_t>(value.kind));
}

std::string_view TextFor(std::string_view user, const Value& value) {
  if (!value.Is(Kind::kStr)) Raise("{} needs a str, but got {}", user, Described(value));
  return value.text;
}

int64_t IntegerFor(std::string_view user, const Value& value) {
  if (value.Is(Kind::kBigInt)) Raise("{} got an int that is too large", user);
  if (!value.is_small_int()) Raise("{} needs an int, but got {}", user, Described(value));
  return value.integer;
}

void RaiseFormatted(std::string_view format, std::format_args arguments) {
  throw BadValue(std::vformat(format, arguments));
}

void RaiseAbout(std::string_view operand, const std::string& problem) { throw BadOperand(problem, Excerpt(operand)); }

void CheckSize(size_t bytes) {
  if (bytes > kMaxBytes) Raise("the expression needs too much memory");
}

}  // namespace lakeload::python
