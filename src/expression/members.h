#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "expression/syntax.h"

// Decides while parsing which function or attribute a name means, and refuses those that cannot be evaluated.
namespace lakeload::python {

Meaning MeaningOf(std::string_view name);

// Whether `name.member` reaches into a module, and not into a property that shares the module's name.
bool IsModuleMember(std::string_view name, std::string_view member);

// `name` is dotted for what is in a module. `object` is an absent constant for that, and for a plain function.
// Both throw, naming it, if there is no such thing to read or call in this way.
std::vector<Binding> BindAttribute(const Node& object, std::string_view name);
std::vector<Binding> BindCall(const Node& object, std::string_view name, std::span<const std::string_view> keywords);

}  // namespace lakeload::python
