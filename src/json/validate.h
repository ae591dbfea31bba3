#pragma once

#include <algorithm>
#include <string>

#include "json/schema.h"
#include "json/tokens.h"

namespace lakeload {

// As in Singer's SDK, 1.0 is a number but not an integer.
inline bool HasType(const JsonToken& value, uint8_t type_bits) {
  if ((type_bits & TypeBit(value.kind)) != 0) return true;
  return value.kind == JsonKind::kNumber && (type_bits & kIntegerTypeBit) != 0 &&
         std::ranges::all_of(value.text, [](char c) { return c <= '9' && c != '.'; });
}

bool Satisfies(const JsonToken& value, const SchemaNode& schema);

// Why a value does not satisfy a schema, such as "zip: 12 is not of type string".
std::string ExplainViolation(const JsonToken& value, const SchemaNode& schema);

}  // namespace lakeload
