#pragma once

#include <arrow/status.h>

#include "base/error.h"

namespace lakeload {

// For code that Arrow calls, perhaps on a thread of its own, where nothing may be thrown. Check and Unwrap throw the
// error again as it was.
arrow::Status Carry(const Error& error);

// Throws the error that the status carries, if there is one.
void ThrowIfCarried(const arrow::Status& status);

}  // namespace lakeload
