#include "delta/log.h"

#include <algorithm>

#include "base/error.h"
#include "base/ids.h"

namespace lakeload::delta {
namespace {

// Further behind a checkpoint than this, reading it is quicker than reading the commits.
constexpr int64_t kMostCommitsToCatchUp = 100;

}  // namespace

std::string Log::CommitPath(int64_t version) const { return std::format("{}/{:020}.json", log_folder(), version); }

std::optional<std::vector<Json>> Log::ReadCommit(int64_t version) const {
  return store_.Get(CommitPath(version)).transform([&](const std::string& text) {
    return ParseActions(text, store_.Locate(CommitPath(version)));
  });
}

std::optional<std::string> Log::CommitDigest(int64_t version) const {
  return store_.Get(CommitPath(version)).transform(DigestOf);
}

Log::Position Log::ReplayListed(const LogListing& listing, int64_t version, CheckpointRows rows,
                                const TakeAction& take) const {
  const std::string table = store_.Locate(folder_);
  if (version != kNewestVersion && version > listing.newest_version)
    Fail(ErrorKind::kUsage, "{} has no version {}; its latest is {}", table, version, listing.newest_version);
  Position position{.version = std::min(version, listing.newest_version),
                    .checkpoint_version = listing.CheckpointFor(version)};
  if (position.checkpoint_version >= 0)
    ReadCheckpoint(store_, log_folder(), listing.checkpoints.at(position.checkpoint_version), rows, take);
  if (position.checkpoint_version == position.version) position.digest = CommitDigest(position.version);
  for (int64_t next = position.checkpoint_version + 1; next <= position.version; ++next) {
    const std::optional<std::string> text = store_.Get(CommitPath(next));
    if (!text) {
      Fail(ErrorKind::kCorrupt, "{} cannot be read{}: version {} is missing from its log", table,
           version == kNewestVersion ? "" : std::format(" at version {}", version), next);
    }
    ReplayActions(*text, store_.Locate(CommitPath(next)), take);
    position.digest = DigestOf(*text);
  }
  return position;
}

std::optional<Log::Position> Log::Replay(int64_t version, CheckpointRows rows, const std::function<void()>& restart,
                                         const TakeAction& take) const {
  for (LogListing listing = ListLogToRead(store_, log_folder(), version); listing.newest_version >= 0; restart()) {
    try {
      return ReplayListed(listing, version, rows, take);
    } catch (const Error&) {
      // Files go when the log is cleaned up to another checkpoint, or dropped. Otherwise the fault is real.
      const int64_t tried = listing.CheckpointFor(version);
      listing = ListLogToRead(store_, log_folder(), version);
      if (listing.newest_version >= 0 && listing.CheckpointFor(version) == tried) throw;
    }
  }
  return std::nullopt;
}

std::optional<Snapshot> Log::Load(int64_t version, Position& position) const {
  Snapshot snapshot;
  const std::optional<Position> reached = Replay(
      version, CheckpointRows::kState, [&] { snapshot = {}; },
      [&](const std::string& kind, Json body) { snapshot.Replay(kind, std::move(body)); });
  if (reached && (!snapshot.protocol.is_object() || !snapshot.metadata.is_object()))
    Fail(ErrorKind::kCorrupt, "{} is damaged: its log gives no protocol or no metadata", store_.Locate(folder_));
  position = reached.value_or(Position());
  if (!reached) return std::nullopt;
  snapshot.version = position.version;
  return snapshot;
}

bool Log::TryToCatchUp(Snapshot& snapshot) {
  // Only a listing tells a commit that is yet to come from one that has been cleaned up.
  const LogListing listing = ListLog(store_, log_folder(), snapshot.version);
  const int64_t checkpoint = listing.CheckpointFor(kNewestVersion);
  if (!position_.digest || checkpoint > snapshot.version + kMostCommitsToCatchUp) return false;
  std::vector<std::string> commits;
  for (int64_t next = snapshot.version + 1; next <= listing.newest_version; ++next) {
    std::optional<std::string> text = store_.Get(CommitPath(next));
    if (!text) return false;
    commits.push_back(std::move(*text));
  }
  if (CommitDigest(snapshot.version) != position_.digest) return false;
  for (const std::string& text : commits) {
    ReplayActions(text, store_.Locate(CommitPath(snapshot.version + 1)),
                  [&](const std::string& kind, Json body) { snapshot.Replay(kind, std::move(body)); });
    position_.version = ++snapshot.version;
    position_.digest = DigestOf(text);
  }
  position_.checkpoint_version = std::max(position_.checkpoint_version, checkpoint);
  return true;
}

void Log::Refresh() {
  if (!latest_ || !TryToCatchUp(*latest_)) latest_ = Load(kNewestVersion, position_);
}

bool Log::WasDropped() const {
  if (!position_.digest) return false;
  if (const std::optional<std::string> digest = CommitDigest(position_.version)) return digest != position_.digest;
  // Cleaning up a commit leaves a later checkpoint.
  return ListLog(store_, log_folder(), position_.version + 1).checkpoints.empty();
}

std::map<std::string, Json> Log::Tombstones() const {
  const Snapshot& snapshot = latest_.value();
  std::map<std::string, Json> tombstones;
  const auto take = [&](const std::string& kind, Json body) {
    if (kind != "remove") return;
    std::string key = LogicalFileKey(body);
    if (!snapshot.files.contains(key)) tombstones.insert_or_assign(tombstones.end(), std::move(key), std::move(body));
  };
  if (!Replay(kNewestVersion, CheckpointRows::kTombstones, [&] { tombstones.clear(); }, take))
    Fail(ErrorKind::kRetry, "{} was dropped while it was being read", store_.Locate(folder_));
  return tombstones;
}

Snapshot Log::At(int64_t version) const {
  Position position;
  std::optional<Snapshot> snapshot = Load(version, position);
  if (!snapshot) Fail(ErrorKind::kRetry, "{} was dropped while it was being read", store_.Locate(folder_));
  return std::move(*snapshot);
}

}  // namespace lakeload::delta
