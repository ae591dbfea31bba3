#pragma once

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
    std::vector<DecodedRecords> by_table;
    int64_t first_line = 0;  // Both are zero if there is no record.
    int64_t last_line = 0;
  };
  struct State {
    int64_t line;
    std::string value;  // Empty text for an empty one.
  };
  enum class Stop : uint8_t { kEnd, kSchema, kActivateVersion, kBatch, kUnknownStream, kBadLine };

  std::vector<Records> streams;  // Every stream that the result depends on.
  std::vector<State> states;     // The last, and enough others to commit at.

  // Why parsing stopped, and where. The line there has had no effect.
  Stop stop = Stop::kEnd;
  LineCursor rest;
  std::string stream_name;
  std::string type;
  std::optional<BadValue> problem;
};

// Parses records and states as far as it can: any other message stops it, unless it repeats a SCHEMA. Safe from any
// thread.
ParsedMessages ParseMessages(LineCursor lines, const SingerStreams& known, const Options& options);

// Throws BadValue unless the message's version is a whole number.
int64_t VersionOf(const JsonToken& message);

// Whether a line is a Singer message rather than a row of JSON Lines.
bool IsSingerMessage(std::string_view line);

}  // namespace lakeload
