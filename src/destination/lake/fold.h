#pragma once

#include "destination/lake/merge_job.h"
#include "model/destination.h"

namespace lakeload {

// Works out a load that folds. Keys that have only whole staged rows get a verdict at once, so that their files can be
// adopted. The others' rows are brought together with all their columns, in groups that spill, and what comes of them
// is written to `rows` and `hidden`.
// The job's stored files are the table's, and then from `first_hidden` on those of its hidden changes.
void FoldChanges(const MergeJob& job, const Manifest& load, size_t first_hidden, MergeVerdicts& verdicts, Stager& rows,
                 Stager& hidden);

}  // namespace lakeload
