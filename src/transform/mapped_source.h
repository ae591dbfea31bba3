#pragma once

#include <memory>

#include "model/options.h"
#include "model/source.h"

namespace lakeload {

// The source, with the maps and the flattening applied to each stream that has not applied them itself. It is read
// once for each table that one of its streams becomes. Throws a usage error for a map that is wrong whatever the
// stream. `options` must outlive the result.
std::unique_ptr<Source> WithMaps(std::unique_ptr<Source> source, const Options& options);

// The same for streams that are read only once. The arguments must outlive the result.
std::unique_ptr<LoadSink> MapsBefore(LoadSink& sink, const Options& options);

}  // namespace lakeload
