#pragma once

#include <map>
#include <string>

#include "model/destination.h"
#include "model/options.h"
#include "model/source.h"

namespace lakeload {

// Keeps the streams of one source out of each other's tables, and out of the audit.
class TableClaims {
 public:
  TableClaims(const Destination& destination, const RunOptions& run)
      : has_landing_tables_(destination.speaks_sql()), audit_(AuditTableIn(run.AuditSchema())) {}

  // Takes the table, and its landing table if it has one. Throws a usage error if the stream may not have them.
  void Take(const StreamHeader& stream, const TableName& name, const TableOptions& options);
  // The table must have been taken.
  const std::string& StreamOf(const TableName& name) const { return stream_of_table_.at(Lower(name.ToString())); }

 private:
  bool has_landing_tables_;
  TableName audit_;
  std::map<std::string, std::string> stream_of_table_;  // By lower-case name.
};

}  // namespace lakeload
