#pragma once

#include "destination/lake/merge_job.h"

namespace lakeload {

// Takes back each tied update whose staged columns all equal the stored row's, so that it causes no write.
// Rows are compared by a 128-bit hash.
void DropUnchanged(const MergeJob& job, MergeVerdicts& verdicts);

}  // namespace lakeload
