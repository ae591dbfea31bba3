#pragma once

#include <string>

#include "model/manifest.h"

namespace lakeload::databricks {

// The statement that follows a load's write and carries out its purge. It is harmless to repeat. `table` is a
// quoted name.
std::string PurgeStatement(const Manifest& load, const std::string& table);

// A condition on the row `target`.
std::string IsPurgedRow(const VersionPurge& purge);

// Gives `taken` and `live`, two counts of rows.
std::string PurgeOutlookQuery(const VersionPurge& purge, const std::string& table);

}  // namespace lakeload::databricks
