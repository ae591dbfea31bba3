#pragma once

#include <string>

#include "load/report.h"
#include "model/options.h"

namespace lakeload {

// Throws a usage error if no post to the run's webhook could ever be sent.
void CheckWebhook(const RunOptions& run);

// Posts a load that has failed, or that has alerts. If that cannot be done, it only warns.
void PostToWebhook(const RunOptions& run, const std::string& destination, const LoadReport& report);

}  // namespace lakeload
