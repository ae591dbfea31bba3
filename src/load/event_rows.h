#pragma once

#include <vector>

#include "model/source.h"

namespace lakeload {

// Turns changes into rows for an append: the source's columns, and after them those that say what each change is.
class EventRows {
 public:
  explicit EventRows(bool has_positions) : has_positions_(has_positions) {}

  std::vector<SourceColumn> Widen(std::vector<SourceColumn> columns) const;
  // Takes the layout of the widened columns, and gives that of the source's.
  Layout Narrow(Layout layout);

  ChangeBatch RowsOf(const ChangeBatch& changes) const;
  ChangeBatch RowOf(const TruncateEvent& event) const;

 private:
  bool has_positions_;
  SchemaPtr schema_;
  SchemaPtr source_schema_;
};

}  // namespace lakeload
