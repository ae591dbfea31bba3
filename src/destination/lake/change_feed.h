#pragma once

#include <vector>

#include "delta/drafts.h"
#include "destination/lake/merge_job.h"

namespace lakeload {

// Writes the change data of a commit that takes out the job's stored files and puts in its staged ones, and returns the
// `cdc` actions. Rows that were only copied are left out, and a row that goes while another with the same `identity`
// comes is an update.
std::vector<Json> WriteChangeFeed(const MergeJob& job, const Names& identity, delta::Drafts& drafts);

}  // namespace lakeload
