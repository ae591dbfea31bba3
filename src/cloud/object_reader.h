#pragma once

#include <memory>

#include "cloud/bucket.h"

namespace lakeload::cloud {

// Each read is one request.
std::shared_ptr<arrow::io::RandomAccessFile> OpenObject(Bucket& bucket, Entry entry);

// For many small reads, such as those of Parquet's pages. It fetches ahead of each run of reads, the further the
// longer the run, and keeps what it has fetched in a scratch file.
std::shared_ptr<arrow::io::RandomAccessFile> OpenObjectReadingAhead(Bucket& bucket, Entry entry);

}  // namespace lakeload::cloud
