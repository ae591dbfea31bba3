#pragma once

#include <memory>

#include "base/progress.h"
#include "model/source.h"
#include "source/file/discovery.h"

namespace lakeload {

// The source for one discovered load. `options` and `progress` must outlive it.
std::unique_ptr<Source> OpenFileLoad(const FileLoad& load, const Options& options, Progress& progress);

}  // namespace lakeload
