#include "expression/json_module.h"

#include <cmath>

#include "expression/numbers.h"
#include "expression/printing.h"

namespace lakeload::python {
namespace {

// The JSON for None, a bool or a number.
std::string_view AtomText(const Value& value, Arena& arena) {
  if (value.Is(Kind::kNone)) return "null";
  if (value.Is(Kind::kBool)) return value.integer != 0 ? "true" : "false";
  if (value.Is(Kind::kBigInt, Kind::kDecimal)) return value.text;
  if (value.Is(Kind::kFloat) && !std::isfinite(value.real))
    return std::isnan(value.real) ? "NaN" : value.real > 0 ? "Infinity" : "-Infinity";
  return StrOf(value, arena);
}

std::string_view KeyText(const Value& key, Arena& arena) {
  if (key.Is(Kind::kStr)) return key.text;
  if (key.kind > Kind::kFloat) Raise("{} cannot be a key in JSON. Put str() around it", Described(key));
  return AtomText(key, arena);
}

}  // namespace

void AppendTokens(const Value& value, std::string_view key, JsonTokens& out, Arena& scratch, Arena& kept) {
  const size_t first = out.size();
  if (value.is_json) {
    out.insert(out.end(), value.token, value.token + value.token->span);
    out[first].key = key;
  } else if (value.Is(Kind::kStr)) {
    out.emplace_back(JsonKind::kString, 1, kept.Keep(value.text), key);
  } else if (value.kind <= Kind::kDecimal) {
    const JsonKind kind = value.Is(Kind::kNone)   ? JsonKind::kNull
                          : value.Is(Kind::kBool) ? JsonKind::kBoolean
                                                  : JsonKind::kNumber;
    out.emplace_back(kind, 1, kept.Keep(AtomText(value, scratch)), key);
  } else if (value.Is(Kind::kList, Kind::kTuple, Kind::kDict)) {
    const bool is_dict = value.Is(Kind::kDict);
    out.emplace_back(is_dict ? JsonKind::kObject : JsonKind::kArray, 1, "", key);
    const Items items = ItemsOf(value, scratch);
    for (size_t at = 0; at < items.size(); ++at) {
      const std::string_view name = is_dict ? kept.Keep(KeyText(items[at++], scratch)) : "";
      AppendTokens(items[at], name, out, scratch, kept);
    }
    out[first].span = static_cast<uint32_t>(out.size() - first);
  } else {
    Raise("the result holds {}, which cannot be stored. Put {}() around it", Described(value),
          value.is_collection() ? "list" : "str");
  }
}

}  // namespace lakeload::python
