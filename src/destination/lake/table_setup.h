#pragma once

#include <string>

#include "delta/commit.h"
#include "delta/file_layout.h"
#include "model/manifest.h"

// What a load's options ask of a table besides its rows: partitions, clustering and deletion vectors.
namespace lakeload {

inline constexpr const char* kMadeByProperty = "lakeload.created";

// The commit that makes a table. Throws if the rule does not suit the columns.
delta::Transaction NewTable(const std::string& table, const arrow::Schema& schema, const WriteRule& rule);

// Throws if the rule asks for other partitions than the table has, or if those cannot be written.
void CheckPartitions(const std::string& table, const delta::FileLayout& layout, const WriteRule& rule);

// Warns if the rule names other columns to cluster by than the table has.
void CheckClustering(const std::string& table, const delta::Snapshot& snapshot, const WriteRule& rule);

bool TakesDeletionVectors(const delta::Snapshot& table);
delta::Transaction EnablingDeletionVectors(const delta::Snapshot& table);

}  // namespace lakeload
