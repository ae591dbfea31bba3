#pragma once

#include "destination/lake/merge_job.h"
#include "model/version_purge.h"

namespace lakeload {

// The rows of a file that a purge takes, which are live and of an older version. Adds to `live` all its live rows that
// have a version.
RowMask FindPurged(const delta::Log& log, const delta::AddFile& file, const arrow::Schema& table,
                   const VersionPurge& purge, std::atomic<int64_t>& live);

// The batch, which has all the table's columns, with the `purged` rows of its file marked as deleted.
BatchPtr MarkPurged(const arrow::RecordBatch& batch, int64_t first_row, const RowMask& purged,
                    const VersionPurge& purge);

}  // namespace lakeload
