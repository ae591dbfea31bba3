#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "expression/function.h"
#include "expression/operators.h"
#include "expression/value.h"

namespace lakeload::python {

// What a node is, and so what its children are.
enum class Form : uint8_t {
  kConstant,
  kName,
  kAttribute,      // The object.
  kCall,           // The object, or an absent constant; then the arguments.
  kSubscript,      // The container and the key.
  kSlice,          // The sequence, start, stop and step.
  kUnary,          // The operand.
  kNot,            // The operand.
  kBinary,         // Two operands.
  kAnd,            // Two or more operands.
  kOr,             // Two or more operands.
  kComparison,     // The first operand, then a kUnary node with each operator and the operand after it.
  kConditional,    // The test, and the results for true and for false.
  kCollection,     // The items. For a dict, each is a kPair or a kSpread.
  kPair,           // A key and its value.
  kSpread,         // What follows * or **.
  kLoop,           // A comprehension's target, its items, its conditions, and last its next kLoop or its result.
  kComprehension,  // The outermost kLoop.
  kJoinedText,     // The parts of an f-string.
  kFormatted,      // A value and its format.
};

// What a name stands for, unless a comprehension has bound it.
enum class Meaning : uint8_t { kProperty, kSelf, kRecord, kConfig, kStreamName, kOriginalStreamName };

struct Node {
  Form form = Form::kConstant;
  Operator op = Operator::kAdd;
  Meaning meaning = Meaning::kProperty;
  Kind makes = Kind::kAbsent;  // Of a kCollection or kComprehension.
  int height = 1;
  Value constant;
  std::string_view name;
  std::vector<Node> children;
  std::vector<Binding> bindings;  // Of a kCall or kAttribute: one for each type of object that has it.
};

// The tree's text is kept in the arena. Throws BadValue for bad syntax, and for what cannot be evaluated.
Node Parse(std::string_view text, Arena& arena);

}  // namespace lakeload::python
