#include "simulation/model.h"

#include <algorithm>
#include <format>
#include <map>

namespace lakeload::simulation {

Names RowsAfter(Kind kind, const Landings& landings) {
  std::vector<Change> all;
  for (const Landing& landing : landings) {
    if (landing.overwrites) all.clear();
    all.insert(all.end(), landing.changes.begin(), landing.changes.end());
  }
  Names rows;
  std::map<int, std::map<int, Change>> timelines;
  for (int arrival = 0; const Change& change : all) {
    if (kind == Kind::kAppend) {
      rows.push_back(std::format("{} {}", change.id, change.value()));
    } else {
      timelines[change.id][HasPositions(kind) ? change.position : arrival++] = change;
    }
  }
  for (const auto& [id, timeline] : timelines) {
    for (auto at = timeline.begin(); at != timeline.end(); ++at) {
      const auto next = std::next(at);
      if (at->second.deletes) continue;
      if (kind == Kind::kHistory) {
        rows.push_back(std::format("{} {} {} {}", id, at->second.value(), at->first,
                                   next == timeline.end() ? "" : std::to_string(next->first)));
      } else if (next == timeline.end()) {
        rows.push_back(std::format("{} {}", id, at->second.value()));
      }
    }
  }
  std::ranges::sort(rows);
  return rows;
}

}  // namespace lakeload::simulation
