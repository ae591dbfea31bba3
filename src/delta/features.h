#pragma once

#include <cstdint>
#include <string>

#include "delta/snapshot.h"

// Which of Delta's table features lakeload can honour. Each check throws a refusal that names `table` and the feature.
// A feature that the protocol lists but the table does not use is no obstacle.
namespace lakeload::delta {

enum class Change : uint8_t {
  kNone,  // A commit with no rows.
  kAppend,
  kReplaceFiles,  // Whole files go, and no row is copied.
  kMerge,
};

void CheckReadable(const Snapshot& snapshot, const std::string& table);
void CheckWritable(const Snapshot& snapshot, const std::string& table, Change change, const arrow::Schema& supplied);

// The lowest protocol for a new table with these columns.
Json ProtocolFor(const arrow::Schema& schema);

// The protocol with timestampNtz listed, beside all that its version implied. Null if it is listed already.
Json WithTimestampNtz(const Json& protocol);

}  // namespace lakeload::delta
