#pragma once

#include "base/text.h"
#include "model/options.h"

namespace lakeload {

// Reads the JSON files that configure the Singer target; a later file's setting replaces an earlier one's. Unknown
// settings are ignored, but one that would change the rows and that lakeload does not honour is refused by name.
Options ReadSingerSettings(const Names& files);

}  // namespace lakeload
