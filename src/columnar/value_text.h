#pragma once

#include <cstdint>
#include <string>

#include "model/types.h"

namespace lakeload {

// The exact text of a value that is not null: ISO 8601 for times, hex for bytes, JSON for nested values. The array may
// have a table type, or any of Arrow's other plain types.
std::string ValueText(const arrow::Array& array, int64_t row);

// A value as JSON, with every digit of a number. What JSON has no form for is its text, in a string.
void AppendValueJson(const arrow::Array& array, int64_t row, std::string& out);

}  // namespace lakeload
