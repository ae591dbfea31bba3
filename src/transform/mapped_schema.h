#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "json/tokens.h"
#include "transform/map_rules.h"

namespace lakeload {

// The schema that an expression's text gives its result, as "int(" does. Nothing if it leaves that to the property.
std::optional<std::string_view> SchemaStatedBy(std::string_view expression);

// Whether the whole expression is a call of md5 or sha256, whose result no column but a string could hold.
bool IsHashCall(std::string_view expression);

struct MappedSchema {
  std::string text;
  Names properties;
};

MappedSchema MapSchema(const JsonToken& schema, const StreamRule& rule);

}  // namespace lakeload
