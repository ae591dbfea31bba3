#pragma once

#include "base/json.h"

namespace lakeload {

// The Singer target's settings that environment variables give, or else the nearest ".env" file.
Json SingerSettingsInEnvironment();

}  // namespace lakeload
