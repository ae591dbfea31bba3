#pragma once

#include <functional>

#include "load/report.h"

namespace lakeload {

// Logs the report's alerts, and prints it as a line of JSON or as a summary of each table that has not failed.
void PrintLoadReport(const LoadReport& report, bool json);

// The same for people, with more ways to it: `to_stderr` keeps stdout for a state or for SQL, and `after_table` may add
// to a table's summary.
void PrintSummaries(const LoadReport& report, bool to_stderr,
                    const std::function<void(const TableReport&)>& after_table);

}  // namespace lakeload
