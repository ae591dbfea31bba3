#pragma once

#include <optional>

#include "destination/databricks/catalog.h"
#include "destination/databricks/fold_sql.h"
#include "destination/databricks/journal.h"
#include "destination/databricks/rebuild.h"

namespace lakeload::databricks {

// The statements of a load that folds, from the sources that its kind of write has.
class FoldWrite {
 public:
  // `changes` are the load's own, and `columns` all of the table's. `rebuild` is null unless it replaces another load.
  FoldWrite(const Names& path, const Manifest& load, const Changes& changes, const Rebuild* rebuild, Names columns);

  // Has the warehouse count the changes, unless the journal has that, and add the hidden ones.
  void RunFirstSteps(Catalog& catalog, Journal& journal) const;
  // Without a `fence` these are not guarded. The first is empty if the load hides nothing.
  std::string HideStatement(const std::string& fence) const;
  std::string WriteStatement(const std::string& fence) const;

 private:
  FoldStatements Statements(const std::string& fence) const;

  Names path_;
  Names columns_;
  bool rebuilds_;
  int64_t own_rows_;
  Rebuild::Combined combined_;
  FoldQuery::Sources sources_;
};

}  // namespace lakeload::databricks
