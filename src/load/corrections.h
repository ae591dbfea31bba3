#pragma once

#include "model/manifest.h"

namespace lakeload {

// Makes a sealed load into the one that these options would have made of the same staged files. Throws, naming the
// option, where those files do not hold what that takes. An overwrite is remembered only `from_first_load`.
void Correct(Manifest& load, const Corrections& given, bool from_first_load);

}  // namespace lakeload
