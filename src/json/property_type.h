#pragma once

#include "json/tokens.h"
#include "model/types.h"

namespace lakeload {

// What a property's JSON Schema says about its column.
struct PropertyType {
  TypePtr type;                    // Null when the schema names no type, or several kinds.
  bool is_time_of_day = false;     // A string that must be a time, for which Delta has no type.
  bool is_number_in_text = false;  // A decimal that DECIMAL has no room for, kept exactly as a string.
};

PropertyType TypeOfProperty(const JsonToken& schema);

// Whether the types that the schema names, if any, leave out null.
bool BarsNull(const JsonToken& schema);

}  // namespace lakeload
