#pragma once

#include <string>

#include "destination/databricks/catalog.h"

namespace lakeload::databricks {

// Statements that make or widen a table. `path` is its catalog, schema and name.

// Without --cluster-by, the table is clustered by as much of `key` as can be. Throws if what is asked for cannot.
std::string CreateTableStatement(const Names& path, const arrow::Schema& schema, const Names& key,
                                 const std::optional<Names>& cluster_by, std::map<std::string, std::string> properties);

// The columns that the table lacks. Throws if it has one of them with another type.
arrow::FieldVector MissingColumns(const Names& path, const TableInfo& table, const arrow::FieldVector& wanted);
Names AddColumnsStatements(const Names& path, const TableInfo& table, const arrow::FieldVector& missing);
// Adds what is missing, whatever other runs are adding, and returns the table as it then is.
TableInfo AddColumns(Catalog& catalog, const Names& path, TableInfo table, const arrow::FieldVector& wanted);

std::string SetPropertyStatement(const Names& path, const std::string& name, const std::string& value);

}  // namespace lakeload::databricks
