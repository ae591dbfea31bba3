#pragma once

#include <string>
#include <vector>

#include "source/capture/database.h"
#include "source/postgres/connection.h"

namespace lakeload::postgres {

// What binary COPY sends for a value, or for each element of an array.
enum class Wire : uint8_t {
  kBool,
  kBits16,  // These three are integers or floats.
  kBits32,
  kBits64,
  kOid,
  kNumeric,
  kDate,
  kTimestamp,
  kBytes,
  kJsonb,
  kUuid,
  kOutputText,  // The statement has to ask for the type's text.
};

struct TypedColumn {
  capture::Column column;
  Wire wire = Wire::kOutputText;
};

// From the catalog, so it takes no grant. Throws if there is no such table.
std::vector<TypedColumn> ColumnsOfTable(Connection& connection, const capture::SourceName& table);
// Does not run the statement. In a transaction, the tables that it names stay locked against changes of their columns.
std::vector<TypedColumn> ColumnsOfStatement(Connection& connection, const std::string& sql);

// SQL for a table's oid, or NULL. Unlike a cast to regclass it needs no grant on the schema.
std::string OidOf(const capture::SourceName& table);

}  // namespace lakeload::postgres
