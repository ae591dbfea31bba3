#pragma once

#include <cstdint>
#include <string>

#include "destination/databricks/catalog.h"
#include "model/manifest.h"

namespace lakeload::databricks {

// The version of a table that a replacement or a replay starts from.
class RebuildBase {
 public:
  // Throws if going back to it would lose another writer's rows, or if it or a load's file is gone. `load` is the one
  // that rebuilds. The references must outlive it.
  RebuildBase(Catalog& catalog, const Names& path, std::string ledger_folder, const Manifest& load,
              const Replacement& replacement);

  // In parentheses, with NULL for those of the table's `columns` that it did not have then.
  std::string Rows(const Names& columns) const;
  // Throws if one of its files is gone, which only a scan shows.
  void CheckWhole() const;
  // Throws if another writer has changed rows by now.
  void CheckUndisturbed() const { FindVersion(); }

 private:
  int64_t FindVersion() const;
  Statement Read(const std::string& sql) const;

  Catalog& catalog_;
  const Names& path_;
  std::string ledger_folder_;
  const Manifest& load_;
  const Replacement& replacement_;
  std::string table_;  // With its version.
  Names columns_;
};

// Throws if `step` left a column for the table to compute, as a rebuild would write NULL there.
void CheckComputedColumns(const Names& path, const TableInfo& table, const Replacement& replacement,
                          const Manifest& step);

// The `columns` of a table that has only the `present` ones of them. Those that it lacks are NULL, and have the type of
// their field if there is one. In parentheses.
std::string RowsWithColumns(const std::string& table, const Names& present, const Names& columns,
                            const arrow::FieldVector& fields);

}  // namespace lakeload::databricks
