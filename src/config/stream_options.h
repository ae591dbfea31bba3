#pragma once

#include <string>

#include "base/json.h"
#include "config/option_table.h"

namespace lakeload {

// Whether a stream may have a value of its own for the option.
bool IsStreamOption(const OptionSpec& spec);

// Gives `options` the table options that `streams` has by name or by glob. Throws a usage error for any that is wrong.
void SetStreamOptions(const Json& streams, Options& options);

}  // namespace lakeload
