#pragma once

#include <optional>
#include <string>

#include <nlohmann/json.hpp>

// JSON for metadata: logs, ledgers and reports. Rows take the path in json/, which keeps every digit.
namespace lakeload {

using Json = nlohmann::ordered_json;

// One line. Bytes that are not UTF-8, as a file's name may hold, become U+FFFD.
inline std::string Dump(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

template <typename T>
Json JsonOrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

// The member's value, or `fallback` when it is absent or null.
template <typename T>
T MemberOr(const Json& object, const char* name, T fallback) {
  const auto member = object.find(name);
  if (member == object.end() || member->is_null()) return fallback;
  return member->template get<T>();
}

}  // namespace lakeload
