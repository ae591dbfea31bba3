#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "source/singer/stream_decoder.h"

// What becomes of a line at which decoding has stopped, when bad rows are rejected.
namespace lakeload {

// The stream of a line that is one RECORD for certain, even if its JSON is broken. Otherwise nothing.
std::optional<std::string> StreamOfBadRecord(std::string_view line);

bool RejectsBadRecords(const SingerStream& stream);

struct BadRecord {
  std::string_view line;
  int64_t number;
  std::string where;
  const BadValue& problem;
};

// These reject the record for each of the stream's tables that it does not suit, and write it to the others.
void RejectMessage(const SingerStream& stream, const BadRecord& bad);
void RejectLineOfBatch(const SingerStream& stream, const BadRecord& bad, RecordOrigin origin,
                       const RecordEnvelope& envelope);

}  // namespace lakeload
