#pragma once

#include <optional>
#include <string>

#include "model/options.h"
#include "source/trigger/change_table.h"

// Making and removing a table's triggers, or saying how.
namespace lakeload::trigger {

// Why the relation cannot be loaded from this installation. Empty if it can.
std::string ObstacleOf(const Installation& installation, const capture::Relation& relation);
// What an admin must run.
std::string ScriptOf(const ChangeTable& changes, const Installation& installation);

// Gives an installation that serves the relation, which --install may have to make. Otherwise prints the statements and
// throws. Gives nothing if a dry run would have had to make it.
std::optional<Installation> Provide(ChangeTable& changes, const capture::Relation& relation, const Options& options);

void Uninstall(ChangeTable& changes, bool is_dry_run);

}  // namespace lakeload::trigger
