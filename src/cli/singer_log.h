#pragma once

#include "load/report.h"

namespace lakeload {

// From now on, log lines have the form that a target on the Singer SDK gives them.
void UseSingerLogStyle();

void LogSingerMetrics(const TableReport& table);

}  // namespace lakeload
