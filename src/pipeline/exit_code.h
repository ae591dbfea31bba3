#pragma once

#include <algorithm>

#include "base/error.h"

namespace lakeload {

// The exit code of a run that had `code` so far, zero for no failure, and has now met `error`. The lowest is the
// gravest: a person is called for before a retry is.
inline int GravestExitCode(int code, const Error& error) {
  return code == 0 ? error.exit_code() : std::min(code, error.exit_code());
}

}  // namespace lakeload
