#pragma once

#include <optional>

#include "destination/databricks/table_site.h"

namespace lakeload::databricks {

// Lands a load from its staged files, or from files in place, by one statement that its journal records. Harmless to
// repeat. A purge is left to the caller.
Outcome WriteStaged(TableSite& site, const Manifest& load, const std::optional<Replacement>& replacement);
Outcome AbandonStaged(TableSite& site, const Manifest& load);

}  // namespace lakeload::databricks
