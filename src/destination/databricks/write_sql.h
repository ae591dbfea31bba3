#pragma once

#include <optional>
#include <string>

#include "destination/databricks/changes.h"
#include "destination/databricks/warehouse.h"

namespace lakeload::databricks {

// The statements that turn changes into rows. `table` is a quoted name.

// One MERGE, INSERT OVERWRITE or plain INSERT, as the load's rule has it.
std::string WriteStatement(const Manifest& load, const Changes& changes, const std::string& table);
// What such a statement, or a COPY INTO, says that it did with `rows` changes. One whose result is gone is taken to
// have inserted every row if it has no key, and to have skipped them otherwise.
Counts CountsOf(const WriteRule& rule, int64_t rows, const Statement& statement);

// Throws if the counts are not those of a statement that saw every change once.
void CheckCounts(const WriteRule& rule, const Counts& counts, const std::string& table);

// The rest serve to rebuild a table. `columns` are all of the table's, and a query of its rows gives just those.

// The rows that `before` would have after the load.
std::string RowsAfter(const Manifest& load, const Changes& changes, const std::string& before, const Names& columns);
// A query with the result that CountsOf would get from loading the changes into `before`.
std::string CountsQuery(const Manifest& load, const Changes& changes, const std::string& before);
// The rows of a load that matches nothing.
std::string RowsOf(const Manifest& load, const Changes& changes, const Names& columns);

}  // namespace lakeload::databricks
