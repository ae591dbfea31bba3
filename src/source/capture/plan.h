#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "source/capture/job.h"

namespace lakeload::capture {

struct Unplanned {
  size_t entry = 0;
  TableName table;  // May have a wildcard in it.
  Error error;
};

struct Plan {
  std::vector<Job> jobs;
  std::vector<Unplanned> unplanned;
};

// Finds the tables that each entry names, and groups them. Sets aside options that do not go together, a name that
// matches nothing, and a table that would be fed twice. Throws only if the database does.
Plan PlanJobs(const std::string& url, const std::vector<Options>& entries, Database& database,
              const std::string& default_schema);

// For reports: where an entry's tables would land, as far as can be told without the database.
std::vector<TableName> TablesNamedBy(const Options& entry, const std::string& default_schema);

}  // namespace lakeload::capture
