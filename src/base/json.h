#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include "base/text.h"

// JSON for metadata: logs, ledgers and reports. Rows take the path in json/, which keeps every digit.
namespace lakeload {

template <typename Value, typename = void>
struct JsonSerializer : nlohmann::adl_serializer<Value> {};

// The library would cast any number to an integer, however large. This throws as it does for a value of another type.
template <std::integral Integer>
  requires(sizeof(Integer) > 1)
struct JsonSerializer<Integer> : nlohmann::adl_serializer<Integer> {
  // NOLINTNEXTLINE(readability-identifier-naming): the library sets the name.
  static void from_json(const auto& json, Integer& value) {
    const auto is_within = [](double number) {
      return number >= static_cast<double>(std::numeric_limits<Integer>::min()) &&
             number < static_cast<double>(std::numeric_limits<Integer>::max());
    };
    const bool fits = json.is_number_unsigned()  ? std::in_range<Integer>(json.template get_ref<const uint64_t&>())
                      : json.is_number_integer() ? std::in_range<Integer>(json.template get_ref<const int64_t&>())
                                                 : !json.is_number() || is_within(json.template get<double>());
    if (!fits)
      throw nlohmann::json::out_of_range::create(406, "the number " + json.dump() + " is out of range", nullptr);
    nlohmann::from_json(json, value);
  }
};

using Json = nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool, int64_t, uint64_t, double,
                                  std::allocator, JsonSerializer>;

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
