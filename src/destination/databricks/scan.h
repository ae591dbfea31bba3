#pragma once

#include <functional>
#include <optional>

#include "destination/databricks/catalog.h"

namespace lakeload::databricks {

// The table, or one of its versions, as a query names it.
std::string TableAt(const Names& path, std::optional<int64_t> version);

// Reads a table's rows exactly, through one query. Nested values, and those of types that lakeload lacks, come as text.
BatchPtr ScanTable(Catalog& catalog, const Names& path, const TableInfo& table, std::optional<int64_t> version,
                   std::optional<int64_t> limit);

// Reads `columns`, in their own types, of the rows that have one of these keys.
void FindInTable(Catalog& catalog, const Names& path, const arrow::RecordBatch& keys, const SchemaPtr& columns,
                 const std::function<void(const BatchPtr&)>& take);

// Reads `columns`, in their own types, of every row of the latest version. A result holds 25 MiB, so a larger table
// takes a query for each slice of its rows.
void ReadInSlices(Catalog& catalog, const Names& path, const SchemaPtr& columns,
                  const std::function<void(const BatchPtr&)>& take);

}  // namespace lakeload::databricks
