#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/text.h"
#include "json/tokens.h"

namespace lakeload {

// What an expression's names stand for, besides the functions and modules.
struct ExpressionScope {
  const JsonToken* record = nullptr;  // An object, whose fractions are decimals. Null where there is no record.
  const JsonToken* config = nullptr;  // An object, whose fractions are floats.
  std::string_view property;          // The one that `self` names; empty if there is none.
  std::string_view stream_name;
  std::string_view original_stream_name;
};

// An expression used a name that its scope lacks, or a key that the record itself lacks.
class MissingName : public BadValue {
 public:
  using BadValue::BadValue;
};

// One Python expression, of the subset that Singer's stream maps allow. Immutable, so threads can share it.
class Expression {
 public:
  // Throws BadValue, naming what is in the way, for bad syntax and for anything that lakeload cannot evaluate.
  explicit Expression(std::string_view text);
  Expression(Expression&&) noexcept;
  ~Expression();

  // Whether it may look at this property of the record.
  bool MayRead(std::string_view property) const;
  // The same, and more exact, where it is known which property `self` names.
  bool MayRead(std::string_view property, std::string_view self_property) const;

 private:
  friend class Evaluator;
  struct Tree;
  std::unique_ptr<const Tree> tree_;
};

// Evaluates expressions on one thread. What Python would raise is thrown as BadValue.
class Evaluator {
 public:
  Evaluator();
  ~Evaluator();

  bool IsTrue(const Expression& expression, const ExpressionScope& scope);
  // Appends the result's tokens, as the member `key`. Dates and times become ISO 8601 strings, and tuples arrays.
  // Their text is good until Reset, and while the scope's is.
  void AppendResult(const Expression& expression, const ExpressionScope& scope, std::string_view key, JsonTokens& out);
  void Reset();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lakeload
