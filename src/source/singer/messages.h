#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "source/singer/stream.h"
#include "source/text/chunks.h"

namespace lakeload {

// What a run of Singer lines holds, given the streams that were known when it was parsed.
struct ParsedMessages {
  struct Records {
    std::shared_ptr<const SingerStream> stream;
    BatchPtr rows;  // Null when the stream is skipped.
    std::vector<int64_t> lines;
    Names undeclared;
  };

  enum class Stop : uint8_t { kEnd, kSchema, kUnknownStream, kBadLine };

  std::vector<Records> streams;      // Every stream that the result depends on.
  std::optional<std::string> state;  // The last STATE's value; empty text for an empty one.
  int64_t state_line = 0;

  // Why parsing stopped, and where. The line there has had no effect.
  Stop stop = Stop::kEnd;
  LineCursor rest;
  std::string stream_name;
  std::optional<BadValue> problem;
};

// Parses as far as it can without changing what is known: a new SCHEMA stops it. Safe from any thread.
ParsedMessages ParseMessages(LineCursor lines, const SingerStreams& known);

// Whether a line is a Singer message rather than a row of JSON Lines.
bool IsSingerMessage(std::string_view line);

}  // namespace lakeload
