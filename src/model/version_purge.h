#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace lakeload {

// Takes away the rows whose version is older than the one that the source has activated, after a load's own changes.
// Rows with no version stay. Columns are named as the table spells them.
struct VersionPurge {
  std::string column;
  int64_t version = 0;
  // The columns that mark a row as deleted. With neither, rows are removed.
  std::string deleted;
  std::string deleted_at;
  std::string time;  // The text of the value for `deleted_at`.

  bool is_soft() const { return !deleted.empty() || !deleted_at.empty(); }
  // Inclusive ranges. Taps count in epoch seconds or in epoch milliseconds, and a table may have had both.
  std::vector<std::pair<int64_t, int64_t>> OlderVersions() const;
};

// Of the live rows that have a version, those that a purge would take, and those that it would leave.
struct PurgeOutlook {
  int64_t taken = 0;
  int64_t left = 0;
};

}  // namespace lakeload
