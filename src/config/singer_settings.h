#pragma once

#include <string>
#include <string_view>

#include "base/text.h"
#include "model/options.h"

namespace lakeload {

// Reads the settings of the Singer target from JSON files, of which a later one's replaces an earlier one's. The name
// "ENV" adds those of the environment, which beat them all.
Options ReadSingerSettings(const Names& sources);

// Messages advise flags, which the target lacks. This puts the settings in their place.
std::string WithSettingsForFlags(std::string_view message);

}  // namespace lakeload
