#pragma once

#include <optional>

#include "json/tokens.h"
#include "model/options.h"
#include "model/source.h"
#include "source/singer/stream.h"

namespace lakeload {

// Writes the rows of the files that a BATCH message lists. They get `version` unless the message has its own. Throws
// BadValue for a message that is wrong.
void ReadBatch(const JsonToken& message, const SingerStream& stream, std::optional<int64_t> version, LoadSink& sink,
               const Options& options);

}  // namespace lakeload
