#pragma once

#include <memory>
#include <string>

#include "cloud/bucket.h"

namespace lakeload::cloud {

// Sends parts while more are written, and holds only those that are on their way. A small object takes one request.
std::unique_ptr<ObjectWriter> NewObjectWriter(Bucket& bucket, std::string key);

}  // namespace lakeload::cloud
