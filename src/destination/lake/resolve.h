#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "destination/lake/merge_job.h"

namespace lakeload {

// One row with a given key.
struct Contender {
  bool is_stored = false;
  RowRef ref;
  std::string_view position;  // All the order columns, encoded; empty when only arrival orders the changes.
};

struct Resolution {
  enum class Action : uint8_t {
    kNone,  // There is no change, or it is stale.
    kInsert,
    kUpdate,             // The change takes the place of every stored row.
    kUpdateIfDifferent,  // The positions are equal, so an identical row is a duplicate.
  };

  Action action = Action::kNone;
  const Contender* change = nullptr;  // The newest, if there is any.
  const Contender* stored = nullptr;  // Likewise.
};

// Upsert's rule for one key. The order of `rows` does not matter.
Resolution ResolveUpsert(std::span<const Contender> rows);

}  // namespace lakeload
