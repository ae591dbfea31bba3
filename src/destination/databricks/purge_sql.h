#pragma once

#include <string>

#include "destination/databricks/changes.h"
#include "model/manifest.h"

namespace lakeload::databricks {

// The statement that follows a load's write and carries out its purge. It is harmless to repeat. `spared` is null, or
// has the keys that it must pass over. `table` is a quoted name.
std::string PurgeStatement(const Manifest& load, const Changes* spared, const std::string& table);

// A condition on the row `target`.
std::string IsPurgedRow(const VersionPurge& purge);

// Gives `taken` and `live`, two counts of rows.
std::string PurgeOutlookQuery(const VersionPurge& purge, const std::string& table);

}  // namespace lakeload::databricks
