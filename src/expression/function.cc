#include "expression/function.h"

#include <algorithm>

#include "base/text.h"

namespace lakeload::python {

std::vector<const Function*> FindFunctions(std::string_view name, bool is_global, bool is_attribute) {
  std::vector<const Function*> found;
  for (const std::span<const Function> table :
       {BuiltinFunctions(), StringMethods(), CollectionMethods(), DatetimeFunctions(), JsonFunctions()}) {
    for (const Function& function : table) {
      if (function.name == name && (function.receivers == kGlobal) == is_global &&
          (function.parameters == kAttribute) == is_attribute)
        found.push_back(&function);
    }
  }
  return found;
}

std::optional<Binding> Bind(const Function& function, std::span<const std::string_view> keywords) {
  Names names;
  size_t required = 0;
  size_t first_named = 0;
  size_t max_positional = SIZE_MAX;
  for (const std::string& word : Split(function.parameters, ' ')) {
    if (word == "/") {
      first_named = names.size();
    } else if (word == "*") {
      max_positional = names.size();
    } else if (word != kAttribute) {
      names.push_back(word.substr(0, word.find('?')));
      if (!word.ends_with('?')) required = names.size();
    }
  }
  Binding binding{&function};
  for (const std::string_view keyword : keywords) {
    const size_t parameter =
        keyword.empty() ? binding.parameters.size() : std::ranges::find(names, keyword) - names.begin();
    if (parameter >= names.size() || (keyword.empty() ? parameter >= max_positional : parameter < first_named) ||
        std::ranges::contains(binding.parameters, parameter))
      return std::nullopt;
    binding.parameters.push_back(static_cast<uint8_t>(parameter));
    binding.width = std::max(binding.width, parameter + 1);
  }
  const size_t given =
      std::ranges::count_if(binding.parameters, [&](size_t parameter) { return parameter < required; });
  return given == required ? std::optional(binding) : std::nullopt;
}

}  // namespace lakeload::python
