#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/text.h"

// What a table must hold after some loads, worked out as plainly as can be. It shares no code with the program.
namespace lakeload::simulation {

enum class Kind : uint8_t { kAppend, kByArrival, kByPosition, kSoftDeletes, kHardDeletes, kHistory };
inline const Names kKindNames = {"append",       "upsert by arrival", "upsert by position",
                                 "soft deletes", "hard deletes",      "history"};

inline bool HasPositions(Kind kind) { return kind >= Kind::kByPosition; }
inline bool HasDeletes(Kind kind) { return kind >= Kind::kSoftDeletes; }

// No two changes have the same position, unless one is a repeat.
struct Change {
  int id = 0;
  int position = 0;
  bool deletes = false;

  std::string value() const { return "v" + std::to_string(position); }
  bool operator==(const Change&) const = default;
};

struct Landing {
  std::string load;
  std::vector<Change> changes;
  bool overwrites = false;

  bool operator==(const Landing&) const = default;
};
using Landings = std::vector<Landing>;

// Sorted rows of "ID VALUE", without those that are softly deleted. A history's are followed by " FROM TO", where an
// open version's TO is empty.
Names RowsAfter(Kind kind, const Landings& landings);

}  // namespace lakeload::simulation
