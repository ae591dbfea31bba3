#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/destination.h"

namespace lakeload {

struct ShowRequest {
  std::string table;  // Empty to list the tables.
  std::string format = "table";
  std::optional<int64_t> limit;
  std::optional<int64_t> version;
};

void RunShow(const ShowRequest& request, Destination& destination);

}  // namespace lakeload
