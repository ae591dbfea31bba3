#pragma once

#include <optional>
#include <string>

#include "source/debezium/source_info.h"

namespace lakeload::debezium {

// Snapshot rows have no position among the streamed changes, so theirs is worked out from what has arrived before them
// in their table and partition. docs/debezium.md gives the rules.

// A streamed change.
struct Mark {
  std::string position;  // Empty if there has been none.
  int64_t micros = 0;
};

struct StreamMarks {
  Mark newest;
  Mark followed;     // The last that a snapshot row has been placed after.
  Mark newest_here;  // Of this run, and not stored. An input that is fed again then places its rows as it did before.
  bool has_warned = false;

  // Takes note of an event, and gives the position that is to replace its own, if any. `stream` is for warnings.
  std::optional<std::string> Place(Phase phase, std::string_view position, int64_t micros, const std::string& stream);
};

}  // namespace lakeload::debezium
