#pragma once

#include <memory>
#include <string>

#include "model/options.h"
#include "model/source.h"

namespace lakeload::kafka {

// Debezium's events in the topics that a kafka: URL names. `options` must outlive it.
std::unique_ptr<Source> Open(const std::string& url, const Options& options);

// Asks the sink for the checkpoint of each topic's first table, and reads no further.
void LookUpTables(const std::string& url, const Options& options, LoadSink& sink);

}  // namespace lakeload::kafka
