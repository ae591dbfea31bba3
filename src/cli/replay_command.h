#pragma once

#include <string>

#include "config/option_table.h"
#include "ops/replay.h"
#include "pipeline/open.h"

namespace lakeload {

struct ReplayArguments {
  std::string table;
  ops::ReplayRequest request;
  bool json = false;
};

// The other options are accepted but hidden, so that they can be refused with a reason.
bool AppliesToReplay(const OptionSpec& option);

void RunReplay(const ReplayArguments& arguments, const Flags& flags, const StoreWrapper& wrap_store);

}  // namespace lakeload
