#pragma once

#include <string>

#include "config/option_table.h"
#include "ops/replay.h"
#include "pipeline/open.h"

namespace CLI {
class App;
}

namespace lakeload {

struct ReplayArguments {
  std::string table;
  ops::ReplayRequest request;
  bool json = false;
};

// Those that are its own, and not in the table of options.
void AddReplayArguments(CLI::App& command, ReplayArguments& arguments);
// The others of the table of options are refused by name.
bool AppliesToReplay(const OptionSpec& option);

void RunReplay(const ReplayArguments& arguments, const Flags& flags, const StoreWrapper& wrap_store);

}  // namespace lakeload
