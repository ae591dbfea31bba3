#pragma once

#include "destination/lake/merge_job.h"

namespace lakeload {

// Resolves every staged key. Ties count as updates until DropUnchanged has looked at them.
void MatchKeys(const MergeJob& job, MergeVerdicts& verdicts);

// Marks as leaving, and as purged, the stored rows whose key is not staged. Nothing lands.
void MatchAbsentKeys(const MergeJob& job, MergeVerdicts& verdicts);

}  // namespace lakeload
