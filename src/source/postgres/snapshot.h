#pragma once

#include <memory>
#include <string>

#include "source/capture/database.h"

namespace lakeload::postgres {

// Whether this user sees when the transactions of all others began.
inline constexpr const char* kSeesActivity = "pg_has_role('pg_read_all_stats', 'USAGE')";

// A view of the present, or else the one that another session has exported under this name, and keeps open until this
// returns.
std::unique_ptr<capture::Snapshot> BeginSnapshot(const std::string& url, const std::string& exported = "");

}  // namespace lakeload::postgres
