#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "expression/compare.h"
#include "expression/expression.h"
#include "expression/syntax.h"

namespace lakeload::python {

// One evaluation of a tree. Results view the tree, the scope and the arena.
class Interpreter {
 public:
  // With `hides_values`, a missing key is named only if the expression spells it out.
  Interpreter(const ExpressionScope& scope, Arena& arena, bool hides_values)
      : scope_(scope), arena_(arena), hides_values_(hides_values) {}

  Value Evaluate(const Node& node);

 private:
  struct Gathered;

  Value ValueOfName(const Node& node) const;
  Value Invoke(const Node& node);
  Value AttributeOf(const Node& node, const Value& object);
  Value Subscripted(const Node& node);
  [[noreturn]] void RaiseMissingKey(const Value& dict, const Value& key, bool is_spelled_out);
  bool HoldsThroughout(const Node& comparison);
  Value Collect(const Node& node);
  void Gather(const Node& item, Gathered& gathered);
  void Assign(const Node& target, const Value& value, size_t first_local);
  Value JoinParts(const Node& node);

  const ExpressionScope& scope_;
  Arena& arena_;
  bool hides_values_;
  std::vector<std::pair<std::string_view, Value>> locals_;  // Of the comprehensions under way, the innermost last.
  int loop_steps_ = 0;
};

}  // namespace lakeload::python
