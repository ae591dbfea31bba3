#pragma once

#include <memory>
#include <string>

#include "model/options.h"
#include "source/capture/database.h"

namespace lakeload::postgres {

std::unique_ptr<capture::Database> Open(const std::string& url, const Options& options);

}  // namespace lakeload::postgres
