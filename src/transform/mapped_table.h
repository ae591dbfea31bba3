#pragma once

#include <optional>
#include <string>

#include "model/options.h"
#include "model/source.h"
#include "transform/flat_text.h"
#include "transform/map_rules.h"

namespace lakeload {

// A stream of typed columns, and the table that it lands in after its map.
struct MappedTable {
  MapTarget target;
  Flattening flattening;
  Names source_key;
  const TableOptions& options;
  TableSink& sink;

  // The name under which the map leaves a source's column as it is, or else first copies it.
  std::optional<std::string> PropertyOf(const std::string& column) const;
  // Whether the table knows a mapped column by this name.
  bool LandsAs(const std::string& column, const std::string& name) const;
  // Whether a mapped column is the one of --op-column, or of --deleted-when.
  bool HoldsOperations(const std::string& column) const;
  bool MarksDeletedRows(const std::string& column) const;
};

// Throws a usage error if a map has dropped the column that marks the table's deletes, as they would pass for upserts.
// `mapped` has the names after the map and the flattening, and `landing` those in the table.
void CheckMarksAreKept(const std::string& stream, const Names& sources, const Names& mapped, const Layout& landing,
                       const Flattening& flattening, const TableSink& sink);

}  // namespace lakeload
