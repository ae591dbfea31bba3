#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/manifest.h"

namespace lakeload::databricks {

// A load's changes as a query, wherever they are kept.

// Bookkeeping columns. Sorting by these three gives arrival order. A part is a run of changes with the same columns.
inline constexpr const char* kPartColumn = "_lakeload_part";
inline constexpr const char* kFileColumn = "_lakeload_file";
inline constexpr const char* kRowColumn = "_lakeload_row";

struct Changes {
  // Gives `columns`, in their table's types and NULL where a part lacks them, and then the bookkeeping columns.
  std::string query;
  arrow::FieldVector columns;
  std::vector<Names> parts;  // The columns of each.
};

// The runs of files that one glob can read, in order. Each is a part.
std::vector<std::span<const StagedFile>> PartsOf(const std::vector<StagedFile>& files);

Changes ChangesInFiles(const Manifest& load);
// `table` has what CopyToLanding or an INSERT of ChangesWrittenOut put there; `filter` picks the load's rows.
Changes ChangesInTable(const Manifest& load, const std::string& table, const std::string& filter);
// The rows as literals. Their parts are numbered from `part`, and they from `first_row`.
Changes ChangesWrittenOut(const Manifest& load, const std::vector<BatchPtr>& rows, int part = 0, int64_t first_row = 0);

// The same changes, but a statement that reads them fails unless they number `rows` and the file `fence` exists.
// An empty `fence`, as in a dry run, leaves them unguarded.
Changes Guarded(Changes changes, int64_t rows, const std::string& fence);

// That the rows `source` and `target` have the same key. `of_source` names the source's value of a column.
std::string KeysMatch(const Manifest& load, const std::function<std::string(const std::string&)>& of_source);

// Why one COPY INTO cannot read all these files. Empty if it can.
std::string ObstacleToOneCopy(const std::vector<StagedFile>& files);
std::string CopyStatement(const Manifest& load, const std::string& table);

// A landing table has these columns, and then the load's.
arrow::FieldVector LandingColumns();
arrow::FieldVector LandingFields(const Manifest& load);
std::string CopyToLanding(const Manifest& load, const std::string& table);
// Does the same whatever paths the table, which has these columns, has had before.
std::string RefillLanding(const Manifest& load, const std::string& table, const Names& columns);
std::string LandingFilter(const Manifest& load);

}  // namespace lakeload::databricks
