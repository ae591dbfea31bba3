#pragma once

#include <memory>
#include <string>

#include "model/options.h"
#include "source/capture/database.h"

namespace lakeload::postgres {

std::unique_ptr<capture::Database> Open(const std::string& url, const Options& options);

// The view that another session has exported under this name, which must stay open until this returns.
std::unique_ptr<capture::Snapshot> ImportSnapshot(const std::string& url, const Options& options,
                                                  const std::string& name);

}  // namespace lakeload::postgres
