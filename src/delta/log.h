#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "delta/checkpoint_reader.h"
#include "delta/log_listing.h"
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

  // The newest checkpoint that the last Refresh knew of. Below zero when there is none.
  int64_t checkpoint_version() const { return position_.checkpoint_version; }

  // The `remove` actions that the log still holds, for files that are not live in `latest`, by path and deletion
  // vector. They are read afresh, since opening a table skips them.
  std::map<std::string, Json> Tombstones() const;

  // Throws if the log does not reach back, or forward, that far.
  Snapshot At(int64_t version) const;

  // A commit's actions. Nothing when it is yet to come, or has been cleaned up.
  std::optional<std::vector<Json>> ReadCommit(int64_t version) const;

 private:
  struct Position {
    int64_t version = -1;
    int64_t checkpoint_version = -1;
    std::optional<std::string> digest;  // Of the version's commit. It shows whether the table is still the same one.
  };

  // Gives `take` the actions that make a version. Calls `restart` when those given so far are void.
  std::optional<Position> Replay(int64_t version, CheckpointRows rows, const std::function<void()>& restart,
                                 const TakeAction& take) const;
  Position ReplayListed(const LogListing& listing, int64_t version, CheckpointRows rows, const TakeAction& take) const;
  std::optional<Snapshot> Load(int64_t version, Position& position) const;
  bool TryToCatchUp(Snapshot& snapshot);
  std::optional<std::string> CommitDigest(int64_t version) const;

  Store& store_;
  std::string folder_;
  std::optional<Snapshot> latest_;
  Position position_;  // Of `latest`.
};

}  // namespace lakeload::delta
