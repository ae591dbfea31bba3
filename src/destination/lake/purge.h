#pragma once

#include <atomic>

#include "delta/data_files.h"
#include "destination/lake/row_mask.h"
#include "model/version_purge.h"

namespace lakeload {

// The rows of a file that a purge takes, which are live and of an older version. Adds to `live` all its live rows that
// have a version.
RowMask FindPurged(const delta::DataFiles& data, const delta::AddFile& file, const VersionPurge& purge,
                   std::atomic<int64_t>& live);

// The rows, which have all the table's columns, marked as deleted.
BatchPtr MarkPurged(const arrow::RecordBatch& rows, const VersionPurge& purge);

}  // namespace lakeload
