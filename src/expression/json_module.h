#pragma once

#include <string_view>

#include "expression/value.h"
#include "json/tokens.h"

namespace lakeload::python {

// Appends a result as the member `key`. Its text is copied to `kept`, except where a part of the record passes through
// whole.
void AppendTokens(const Value& value, std::string_view key, JsonTokens& out, Arena& scratch, Arena& kept);

}  // namespace lakeload::python
