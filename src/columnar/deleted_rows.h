#pragma once

#include <string>
#include <vector>

#include "model/options.h"
#include "model/types.h"

namespace lakeload {

// The rows that --deleted-when marks, given the values of its column as they land.
std::vector<int64_t> FindDeletedRows(const arrow::Array& values, const std::string& column,
                                     const ChangeOptions& options);

}  // namespace lakeload
