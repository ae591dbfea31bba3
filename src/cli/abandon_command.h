#pragma once

#include "model/destination.h"

namespace lakeload {

void RunAbandon(const TableName& name, Destination& destination, const RunOptions& run);

}  // namespace lakeload
