#pragma once

#include <string>

#include "destination/databricks/fold_query.h"
#include "destination/databricks/warehouse.h"

namespace lakeload::databricks {

// The statements of a load that folds. Each is harmless to repeat, whichever of the others have run.
class FoldStatements {
 public:
  // `load` must outlive it.
  FoldStatements(const Manifest& load, FoldQuery::Sources sources) : load_(load), query_(load, std::move(sources)) {}

  // A MERGE's own counts are of rows, not of changes, so this is asked first. It counts the changes of some parts.
  std::string CountsQuery(size_t first_part = 0, size_t end_part = std::numeric_limits<int32_t>::max()) const;
  struct Forecast {
    Counts counts;
    bool hides = false;
    bool has_orphans = false;
  };
  static Forecast ReadForecast(const Statement& counted, int64_t rows);

  std::string HideStatement(const std::string& hidden_table) const;
  // A MERGE, or an INSERT OVERWRITE if that is the load's mode.
  std::string WriteStatement(const std::string& table) const;
  // The rows that `before`, which has the table's `columns`, would have after the load.
  std::string RowsAfter(const std::string& before, const Names& columns) const;

 private:
  std::string Source() const;
  std::string Match() const;
  std::string NewValue(const std::string& column) const;
  std::string ImpliedFlag() const;

  const Manifest& load_;
  FoldQuery query_;
};

// Where a table's hidden changes are kept. One that is dropped and made again gets another.
Names HiddenTablePath(const Names& table, const std::string& table_id);

}  // namespace lakeload::databricks
