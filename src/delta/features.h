#pragma once

#include <cstdint>
#include <string>

#include "delta/snapshot.h"

// Which of Delta's table features lakeload can honour. Each check throws a refusal that names `table` and the feature.
// A feature that the protocol lists but the table does not use is no obstacle.
namespace lakeload::delta {

enum class Change : uint8_t {
  kNone,      // A commit with no rows.
  kMoveRows,  // Compaction.
  kAppend,
  kReplaceFiles,  // Whole files go, and no row is copied.
  kMerge,
};

void CheckReadable(const Snapshot& snapshot, const std::string& table);
// `supplied` are the columns of the new rows, if there are any.
void CheckWritable(const Snapshot& snapshot, const std::string& table, Change change,
                   const arrow::Schema& supplied = arrow::Schema(arrow::FieldVector()));

// The lowest protocol for a new table with these columns.
Json ProtocolFor(const arrow::Schema& schema);

// The protocol with a feature of readers and writers listed, beside all that its versions implied. Null if it is listed
// already.
Json WithFeature(const Json& protocol, const std::string& feature);
inline Json WithTimestampNtz(const Json& protocol) { return WithFeature(protocol, "timestampNtz"); }

inline constexpr const char* kClusteringDomain = "delta.clustering";
// A JSON array of column names, for a table whose protocol has no clustering.
inline constexpr const char* kClusterByProperty = "lakeload.clusterBy";

// The top-level columns that the table is clustered by, under their logical names.
Names ClusteringColumns(const Snapshot& snapshot);

}  // namespace lakeload::delta
