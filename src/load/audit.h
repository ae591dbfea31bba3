#pragma once

#include <optional>
#include <string>
#include <vector>

#include "load/report.h"
#include "model/destination.h"

namespace lakeload {

// One row of the audit table, which docs/operations.md describes. Empty text and zero times become NULL.
struct AuditRow {
  std::string schema;  // Of the audit table. Empty if the load is not to be audited.
  std::string id;
  int64_t started_at_ms = 0;
  int64_t finished_at_ms = 0;
  std::string pipeline;
  std::string load_id;
  std::string table;
  std::string status;
  std::string mode;
  Counts counts;
  int64_t bytes = 0;
  std::optional<int64_t> version;
  std::optional<Checkpoint> checkpoint;
  Names added_columns;
  std::optional<Cost> cost;
  std::vector<Alert> alerts;
  std::string error;
  std::string note;
  // These two are for a load that a ledger has.
  std::string table_id;
  int64_t number = 0;
};

// The same whichever run makes it, as is its id.
AuditRow AuditRowOf(const TableName& table, const Manifest& load, const Outcome& outcome);

// Secrets are masked. The rows are for one schema, and each table's loads are in order.
Records AuditRecords(const std::vector<AuditRow>& rows);

}  // namespace lakeload
