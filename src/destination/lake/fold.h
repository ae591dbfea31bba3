#pragma once

#include "delta/data_writer.h"
#include "destination/lake/merge_job.h"
#include "model/destination.h"

namespace lakeload {

// Works out a load that folds. A key that has only whole staged rows lands its newest as it is. The other keys' rows
// are brought together with all their columns, in groups that spill. The verdicts are left with the stored rows that
// leave, and with the staged files that land whole; every other new row is written to the series that `new_series`
// gives. The job's stored files are the table's, and then from `first_hidden` on those of its hidden changes.
void FoldChanges(const MergeJob& job, const Manifest& load, size_t first_hidden, MergeVerdicts& verdicts,
                 const std::function<delta::DataWriter&()>& new_series, Stager& hidden);

}  // namespace lakeload
