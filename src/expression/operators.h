#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "expression/value.h"

namespace lakeload::python {

enum class Operator : uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kFloorDivide,
  kModulo,
  kPower,
  kShiftLeft,
  kShiftRight,
  kBitAnd,
  kBitOr,
  kBitXor,
  kInvert,
  kEqual,
  kNotEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kIn,
  kNotIn,
  kIs,
  kIsNot,
};

constexpr std::string_view SymbolOf(Operator op) {
  constexpr auto kSymbols =
      std::to_array<std::string_view>({"+", "-",  "*",  "/", "//", "%", "**", "<<", ">>",     "&",  "|",     "^",
                                       "~", "==", "!=", "<", "<=", ">", ">=", "in", "not in", "is", "is not"});
  return kSymbols.at(static_cast<size_t>(op));
}

// For the operators from kAdd to kBitXor.
Value Calculate(Operator op, const Value& left, const Value& right, Arena& arena);
[[noreturn]] void RaiseOperands(Operator op, const Value& left, const Value& right);

// Absent if a dict lacks the key.
Value Subscript(const Value& container, const Value& key);
Value Slice(const Value& sequence, const Value& start, const Value& stop, const Value& step, Arena& arena);

// Where a slice's bound falls in a sequence of `size` items: negative counts from the end, and None gives `otherwise`.
// It is not limited to the sequence.
int64_t BoundIn(int64_t size, const Value& bound, int64_t otherwise);

}  // namespace lakeload::python
