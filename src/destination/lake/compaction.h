#pragma once

#include <functional>
#include <string>

#include "delta/log.h"
#include "model/upkeep.h"

namespace lakeload {

struct CompactionRule {
  Names key;
  Names clustering;  // Rows are sorted by these, or else by the key.
  // Whether a file of this version may be rewritten. Empty for all.
  std::function<bool(const delta::Snapshot&, const delta::AddFile&)> admits;
  // The rows of a batch that are worth keeping. Empty for all.
  std::function<BatchPtr(const BatchPtr&)> sift;
};

// Joins each partition's small files, and rewrites those that have deletion vectors, in commits that change no row. It
// gives way to other writers.
void Compact(delta::Log& log, const std::string& name, const CompactionRule& rule, const Upkeep& upkeep,
             UpkeepReport& report);

}  // namespace lakeload
