#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "delta/snapshot.h"
#include "store/store.h"

namespace lakeload::delta {

// Reads the log of the table in one folder of a store.
class Log {
 public:
  Log(Store& store, std::string folder) : store_(store), folder_(std::move(folder)) {}

  Store& store() const { return store_; }
  const std::string& folder() const { return folder_; }
  std::string log_folder() const { return folder_ + "/_delta_log"; }
  std::string CommitPath(int64_t version) const;

  // Brings `latest` up to date. It is empty when there is no table.
  void Refresh();
  const std::optional<Snapshot>& latest() const { return latest_; }

  // Whether the log that `latest` was read from is gone, with or without another in its place.
  bool WasDropped() const;

  // Throws if the log does not reach back, or forward, that far.
  Snapshot At(int64_t version) const;

  // A commit's actions. Nothing when it is yet to come, or has been cleaned up.
  std::optional<std::vector<Json>> ReadCommit(int64_t version) const;

 private:
  std::optional<Snapshot> Load(std::optional<int64_t> version) const;
  void ReplayCommits(Snapshot& snapshot, int64_t last_version) const;

  Store& store_;
  std::string folder_;
  std::optional<Snapshot> latest_;
  std::optional<std::string> latest_commit_;  // Its bytes, which show whether the table is still the same one.
};

}  // namespace lakeload::delta
