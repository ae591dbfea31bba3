#pragma once

#include <string>

#include "model/destination.h"

namespace lakeload {

void RunAbandon(const std::string& table_name, Destination& destination, const RunOptions& run);

}  // namespace lakeload
