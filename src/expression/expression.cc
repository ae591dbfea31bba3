#include "expression/expression.h"

#include <algorithm>
#include <cstdint>
#include <set>

#include "expression/interpreter.h"
#include "expression/json_module.h"
#include "expression/syntax.h"

namespace lakeload {

using python::Form;
using python::Meaning;
using python::Node;

struct Expression::Tree {
  python::Arena arena{python::kMaxBytes};
  Node root;
  std::set<std::string_view> properties;
  bool reads_any_property = false;
  bool reads_self = false;
  bool reads_config = false;

  explicit Tree(std::string_view text) : root(python::Parse(text, arena)) {
    NoteReads(root);
    FoldLiterals(root);
  }

  void NoteReads(const Node& node) {
    std::span<const Node> rest = node.children;
    if (node.form == Form::kName) {
      if (node.meaning == Meaning::kProperty || node.meaning == Meaning::kSelf) properties.insert(node.name);
      reads_any_property |= node.meaning == Meaning::kRecord;
      reads_self |= node.meaning == Meaning::kSelf;
      reads_config |= node.meaning == Meaning::kConfig;
    } else if (!rest.empty() && rest[0].meaning == Meaning::kRecord) {
      const bool has_key = node.form == Form::kSubscript || (node.form == Form::kCall && node.name == "get");
      if (node.form == Form::kAttribute || (has_key && rest[1].constant.Is(python::Kind::kStr))) {
        properties.insert(has_key ? rest[1].constant.text : node.name);
        rest = rest.subspan(1);
      }
    }
    for (const Node& child : rest) NoteReads(child);
  }

  // Builds once the collections that are the same for every record. True if nothing in the node varies.
  bool FoldLiterals(Node& node) {
    bool is_fixed = true;
    // A loop's target looks like a collection, but holds names.
    for (Node& child : std::span(node.children).subspan(node.form == Form::kLoop ? 1 : 0))
      is_fixed &= FoldLiterals(child);
    const bool is_negative =
        node.form == Form::kUnary && node.op == python::Operator::kSubtract && node.children[0].constant.is_number();
    if (is_fixed && (node.form == Form::kCollection || is_negative))
      node = {.constant = python::Interpreter({}, arena, false).Evaluate(node)};
    return is_fixed && (node.form == Form::kConstant || node.form == Form::kPair);
  }

  // Hands the result to `use`. Messages show a value only if it cannot have come from `config`, which holds secrets.
  template <typename Use>
  auto Evaluate(const ExpressionScope& scope, python::Arena& scratch, Use use) const {
    scratch.Reset();
    try {
      return use(python::Interpreter(scope, scratch, reads_config).Evaluate(root));
    } catch (const python::BadOperand& error) {
      throw BadValue(reads_config ? error.what() : std::format("{}: \"{}\"", error.what(), error.operand()));
    }
  }
};

Expression::Expression(std::string_view text) : tree_(std::make_unique<Tree>(text)) {}
Expression::Expression(Expression&&) noexcept = default;
Expression::~Expression() = default;

bool Expression::MayRead(std::string_view property) const { return MayRead(property, property); }

bool Expression::MayRead(std::string_view property, std::string_view self_property) const {
  return tree_->reads_any_property || tree_->properties.contains(property) ||
         (tree_->reads_self && property == self_property);
}

struct Evaluator::State {
  python::Arena scratch{python::kMaxBytes};  // For one evaluation.
  python::Arena results{SIZE_MAX};
};

Evaluator::Evaluator() : state_(std::make_unique<State>()) {}
Evaluator::~Evaluator() = default;

bool Evaluator::IsTrue(const Expression& expression, const ExpressionScope& scope) {
  return expression.tree_->Evaluate(scope, state_->scratch, python::IsTruthy);
}

void Evaluator::AppendResult(const Expression& expression, const ExpressionScope& scope, std::string_view key,
                             JsonTokens& out) {
  expression.tree_->Evaluate(scope, state_->scratch, [&](const python::Value& result) {
    python::AppendTokens(result, key, out, state_->scratch, state_->results);
  });
}

void Evaluator::Reset() { state_->results.Reset(); }

}  // namespace lakeload
