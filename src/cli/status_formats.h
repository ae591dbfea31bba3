#pragma once

#include <string>
#include <vector>

#include "ops/status.h"

namespace lakeload {

// A line for each table, and below them what needs attention.
void PrintStatusForPeople(const std::vector<ops::TableStatus>& tables);
Json StatusJson(const ops::TableStatus& table);
// In the text exposition format, version 0.0.4.
std::string StatusForPrometheus(const std::vector<ops::TableStatus>& tables, const std::string& destination);

}  // namespace lakeload
