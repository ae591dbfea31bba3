#pragma once

#include <optional>
#include <string>

#include <nlohmann/json.hpp>

#include "base/text.h"

// JSON for metadata: logs, ledgers and reports. Rows take the path in json/, which keeps every digit.
namespace lakeload {

using Json = nlohmann::ordered_json;

// One line. Bytes that are not UTF-8, as a file's name may hold, become U+FFFD.
inline std::string Dump(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

// The text as JSON would give it back.
inline std::string WithValidUtf8(const std::string& text) { return Json::parse(Dump(text)).get<std::string>(); }

// A path that JSON gives back as it is, and that no other file has: its URL, unless it is UTF-8.
inline std::string StorablePath(const std::string& path) {
  return WithValidUtf8(path) == path ? path : "file:" + PercentEncode(path, "/");
}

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
