#pragma once

#include "destination/lake/merge_job.h"

// Brings together the staged and stored rows of each key, reading only key and position columns. Keys are split by
// hash into groups that fit in memory, and spill when they are too many.
namespace lakeload {

// Resolves every staged key. Ties count as updates until DropUnchanged has looked at them.
void MatchKeys(const MergeJob& job, MergeVerdicts& verdicts);

// Marks as leaving, and as purged, the stored rows whose key is not staged. Nothing lands.
void MatchAbsentKeys(const MergeJob& job, MergeVerdicts& verdicts);

}  // namespace lakeload
