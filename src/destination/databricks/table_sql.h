#pragma once

#include <string>

#include "destination/databricks/catalog.h"
#include "model/manifest.h"

namespace lakeload::databricks {

// Statements that make or widen a table. `path` is its catalog, schema and name.

inline constexpr const char* kCreatedProperty = "lakeload.created";
inline constexpr const char* kMappingProperty = "delta.columnMapping.mode";

inline bool MapsColumns(const TableInfo& table) {
  return MemberOr<std::string>(table.properties, kMappingProperty, "none") != "none";
}

// Without --cluster-by or --partition-by, a table that merges is clustered by as much of its key as can be. Throws if
// what is asked for cannot be.
std::string CreateTableStatement(const Names& path, const arrow::Schema& schema, const WriteRule& rule = {},
                                 std::map<std::string, std::string> properties = {});
void RequireDelta(const Names& path, const TableInfo& table);
// Throws if the rule asks for other partitions than the table has.
void CheckPartitions(const Names& path, const TableInfo& table, const WriteRule& rule);
// What gives the table the deletion vectors that the rule asks for. Empty if nothing is needed.
std::string DeletionVectorsStatement(const Names& path, const TableInfo& table, const WriteRule& rule);

// The columns that the table lacks. Throws if it has one of them with another type.
arrow::FieldVector MissingColumns(const Names& path, const TableInfo& table, const arrow::FieldVector& wanted);
Names AddColumnsStatements(const Names& path, const TableInfo& table, const arrow::FieldVector& missing);
// Adds what is missing, whatever other runs are adding, and returns the table as it then is.
TableInfo AddColumns(Catalog& catalog, const Names& path, TableInfo table, const arrow::FieldVector& wanted);
// Makes or widens a table that goes with another, so that it has these columns.
void PrepareSideTable(Catalog& catalog, const Names& path, const arrow::FieldVector& fields);

std::string SetPropertyStatement(const Names& path, const std::string& name, const std::string& value);

}  // namespace lakeload::databricks
