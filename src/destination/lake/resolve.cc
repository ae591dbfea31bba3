#include "destination/lake/resolve.h"

#include <tuple>

namespace lakeload {

Resolution ResolveUpsert(std::span<const Contender> rows) {
  Resolution result;
  int stored_copies = 0;
  for (const Contender& row : rows) {
    stored_copies += row.is_stored ? 1 : 0;
    const Contender*& newest = row.is_stored ? result.stored : result.change;
    if (newest == nullptr || std::tie(row.position, row.ref) > std::tie(newest->position, newest->ref)) newest = &row;
  }
  if (result.change == nullptr) return result;
  if (result.stored == nullptr) {
    result.action = Resolution::Action::kInsert;
  } else if (result.change->position == result.stored->position && stored_copies == 1) {
    result.action = Resolution::Action::kUpdateIfDifferent;
  } else if (result.change->position >= result.stored->position) {
    result.action = Resolution::Action::kUpdate;
  }
  return result;
}

}  // namespace lakeload
