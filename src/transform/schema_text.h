#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.h"
#include "json/schema.h"
#include "json/tokens.h"

// JSON Schemas are edited as text, since the digits of their bounds and steps decide a column's type.
namespace lakeload {

// An object whose values are JSON text.
class ObjectText {
 public:
  ObjectText() = default;
  // Empty for anything but an object.
  explicit ObjectText(const JsonToken& object);

  const std::string* Find(std::string_view name) const;
  // A member that exists keeps its place.
  void Set(std::string_view name, std::string json);
  void Erase(std::string_view name);

  Names names() const;
  std::string ToString() const;

 private:
  std::vector<std::pair<std::string, std::string>> members_;
};

inline constexpr std::string_view kNullableStringSchema = R"({"type": ["string", "null"]})";
// It gives a string column too, which takes a value of any kind as its text.
inline constexpr std::string_view kAnyValueSchema = "{}";
inline constexpr uint8_t kContainerBits = TypeBit(JsonKind::kArray) | TypeBit(JsonKind::kObject);
inline constexpr uint8_t kNumberOrBooleanBits =
    TypeBit(JsonKind::kNumber) | kIntegerTypeBit | TypeBit(JsonKind::kBoolean);

// The types that a schema's "type", or else its branches, allow.
uint8_t AllowedTypes(const JsonToken& schema);

// Whether it allows a number or a boolean, and at most null besides.
bool AllowsOnlyNumberOrBoolean(const JsonToken& schema);

// The schema, allowing null too.
ObjectText NullableSchema(const JsonToken& schema);

}  // namespace lakeload
