#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/source.h"
#include "transform/mapped_table.h"
#include "transform/member_tools.h"

namespace lakeload {

// Where each column of the table comes from, for one set of the source's columns.
struct ColumnPlan {
  // An output whose values are those of a source's column, or of a field of its structs.
  struct Copy {
    size_t output = 0;
    size_t source = 0;
    std::vector<int> path;
  };

  // Where a JSON value goes: into an output, or member by member.
  struct Branch {
    std::optional<size_t> output;
    NameIndex member_names;
    std::vector<Branch> members;
  };

  // Outputs that are filled row by row: from an expression or, with no rule, from its one input's JSON text.
  struct Derivation {
    const PropertyRule* rule = nullptr;
    std::vector<size_t> inputs;
    Branch branch;
    std::vector<size_t> outputs;
  };

  // Throws a usage error for a map that would leave in place what it seems meant to remove. `table` must outlive it.
  // Columns of Arrow's null type have had no value yet: expressions see them, and no batch has them.
  ColumnPlan(const MappedTable& table, const std::vector<SourceColumn>& columns, bool for_deletes);

  // Whether the source's columns land as they would with no map.
  bool changes_nothing() const;
  // What the source is to convert its values to, given how the outputs land. It has the source's own names.
  Layout SourceLayout(const Layout& landing) const;

  std::vector<SourceColumn> sources;
  Names valueless;
  std::vector<SourceColumn> outputs;
  std::vector<Copy> copies;
  std::vector<Derivation> derivations;
  std::optional<Derivation> filter;
  bool filter_may_lack_inputs = false;  // It may read columns that are not among `sources`.
};

}  // namespace lakeload
