#pragma once

#include <string>
#include <string_view>

#include "model/manifest.h"

// The stored forms of a ledger's records, which docs/formats.md describes. Reading throws, naming `where`, when a
// record is damaged or was written by a newer lakeload.
namespace lakeload {

std::string FormatManifest(const Manifest& manifest);
Manifest ParseManifest(std::string_view text, const std::string& where);

std::string FormatOutcome(const Outcome& outcome);
Outcome ParseOutcome(std::string_view text, const std::string& where);

}  // namespace lakeload
