#include "model/version_purge.h"

#include <limits>

namespace lakeload {

std::vector<std::pair<int64_t, int64_t>> VersionPurge::OlderVersions() const {
  // The years 2001 to 2286.
  constexpr int64_t kFirstSecond = 1'000'000'000;
  constexpr int64_t kLastSecond = 9'999'999'999;
  constexpr int64_t kLowest = std::numeric_limits<int64_t>::min();
  const auto is_second = [](int64_t number) { return number >= kFirstSecond && number <= kLastSecond; };
  if (is_second(version)) return {{kLowest, version - 1}, {kFirstSecond * 1000, version * 1000 - 1}};
  if (is_second(version / 1000)) return {{kLowest, (version - 1) / 1000}, {kLastSecond + 1, version - 1}};
  if (version == kLowest) return {{0, -1}};
  return {{kLowest, version - 1}};
}

}  // namespace lakeload
