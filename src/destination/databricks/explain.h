#pragma once

#include <optional>
#include <vector>

#include "destination/databricks/table_site.h"

namespace lakeload::databricks {

// Serves Table::Explain: the statements that a dry run would send. It has staged nothing, so those that would read
// staged files are given as comments.
Names ExplainLoad(TableSite& site, const Manifest& draft, const std::optional<Replacement>& replacement,
                  const std::vector<BatchPtr>* rows);

}  // namespace lakeload::databricks
