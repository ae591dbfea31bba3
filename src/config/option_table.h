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

// Like `spec.set`, with the option's name in the error.
void SetOption(const OptionSpec& spec, const std::string& value, Options& options);

// Fills what is still unset from the environment, and then from the defaults.
void FillDefaults(Options& options);

}  // namespace lakeload
