#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "model/options.h"

namespace lakeload {

// One setting. Every way of giving settings goes through the same table of them, under the same names.
struct OptionSpec {
  enum class Group : uint8_t { kDestination, kSource, kTable, kRun };

  std::string name;  // With dashes, as in a flag.
  Group group;
  std::string placeholder;  // Empty for a switch, which is set with "true".
  std::string help;
  // Throws a usage error that says what is wrong with the value. A list adds to what was set before.
  std::function<void(Options&, const std::string& value)> set;
  bool is_list = false;
};

const std::vector<OptionSpec>& OptionTable();
// Null if there is none.
const OptionSpec* OptionNamed(std::string_view name);

// An option that the command line has.
struct Flag {
  const OptionSpec* spec;
  Names values;
};
using Flags = std::vector<Flag>;

// Throws a usage error that names the flag.
void SetFlags(const Flags& flags, Options& options);
// Fills only what is still unset.
void FillFromEnvironment(Options& options);
// The flags, and below them the environment and the defaults.
Options OptionsOf(const Flags& flags);

}  // namespace lakeload
