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

// Throws a usage error that lists the tables that there are.
[[noreturn]] void FailNoSuchTable(const TableName& name, Destination& destination);

// The tables that are named, in `schema` unless they say otherwise; or, with none, all those of `schema`, or of the
// destination if that is empty too. Throws a usage error if there is none.
std::vector<TableName> ChosenTables(const Names& tables, const std::string& schema, Destination& destination);

}  // namespace lakeload
