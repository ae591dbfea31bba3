#pragma once

#include <optional>
#include <string>

#include "destination/databricks/catalog.h"
#include "destination/databricks/rebuild_base.h"
#include "model/manifest.h"

namespace lakeload::databricks {

// One statement that swaps an earlier load's rows for those of `load`, the last of `replacement.loads` to be sealed.
class Rebuild {
 public:
  // Throws if the swap would lose another writer's rows, or needs what is gone. The references must outlive it.
  Rebuild(Catalog& catalog, const Names& path, const std::string& ledger_folder, const Replacement& replacement);

  // Throws if a row that it writes would lose a value that the table computes.
  void CheckComputed(const TableInfo& table) const;

  // `columns` are all of the table's. With a `fence`, the statement is guarded as changes.h describes.
  std::string Sql(const Names& columns, const std::string& fence) const;
  // The table's rows afterwards, unless the loads fold. Those of appends may come without their values.
  std::string RowsAfterAll(const Names& columns) const;
  // What the new load did at its place among the others. Asks the warehouse if it has a key.
  Counts Count(const Names& columns) const;

  // If the loads fold, the ones to be applied again as one, and where the new load's parts are among theirs.
  struct Combined {
    Manifest load;
    size_t first_part = 0;
    size_t end_part = 0;
  };
  Combined Combine() const;
  // The table's rows before them, in parentheses.
  std::string BaseRows(const Names& columns) const;

 private:
  bool SwapsByLoadId() const;
  std::string RowsBefore(const Manifest* step, const Names& columns, const std::string& fence) const;
  [[noreturn]] void Refuse(const std::string& why) const;

  Catalog& catalog_;
  const Names& path_;
  const Replacement& replacement_;
  const Manifest& load_;
  std::optional<RebuildBase> base_;  // Unless it swaps by load id.
};

}  // namespace lakeload::databricks
