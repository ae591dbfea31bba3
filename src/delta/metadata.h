#pragma once

#include <optional>
#include <string>

#include "base/json.h"
#include "base/text.h"
#include "model/types.h"

// Reads and makes the body of a `metaData` action.
namespace lakeload::delta {

Json SchemaJsonOf(const Json& metadata);
Names PartitionColumnsOf(const Json& metadata);
std::optional<std::string> PropertyOf(const Json& metadata, const char* name);

// In lower case, and "none" when it is not set.
std::string ColumnMappingMode(const Json& metadata);

// Of a field of the schema's JSON. Its own name if it has no other.
std::string PhysicalName(const Json& field);

Json NewMetadata(const arrow::Schema& schema, Json properties, const Names& partition_columns = {});

// With columns added. Runs that add the same columns agree on their physical names.
Json WithColumns(Json metadata, const arrow::FieldVector& added);

}  // namespace lakeload::delta
