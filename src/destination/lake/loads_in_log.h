#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "delta/log.h"

// What a table's log says of lakeload's loads, whatever other writers have done since.
namespace lakeload {

// How a table's log names lakeload's loads, and the commits that give one up.
inline constexpr std::string_view kAppIdPrefix = "lakeload:";
inline constexpr const char* kAbandonOperation = "ABANDON LOAD";

std::string LedgerFolder(const delta::Log& log, const std::string& table_id);

// The id that the table's ledger goes by. deltalake gives a table a new one when a merge adds a column, and the earlier
// ledger then still holds. That of a clone's source, or of a table that was replaced, does not.
std::string LedgerIdOf(const delta::Log& log);

// If another writer has restored the table since its last load, the number of the last load that it still has.
std::optional<int64_t> LoadRestoredTo(const delta::Log& table);

}  // namespace lakeload
