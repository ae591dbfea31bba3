#include "delta/log.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "delta/checkpoint.h"

namespace lakeload::delta {
namespace {

constexpr size_t kVersionDigits = 20;
constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max();

struct LogListing {
  int64_t newest_version = -1;
  bool has_v2_checkpoint = false;
  std::map<int64_t, Names> checkpoints;  // Only those with every part present.
};

std::optional<int64_t> WholeNumber(std::string_view digits) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  return error == std::errc() && end == digits.end() ? std::optional(number) : std::nullopt;
}

LogListing ReadListing(const Names& names) {
  LogListing listing;
  std::map<std::pair<int64_t, int64_t>, Names> part_sets;
  for (const std::string& name : names) {
    const std::optional<int64_t> version = WholeNumber(std::string_view(name).substr(0, kVersionDigits));
    if (!version || name.size() <= kVersionDigits) continue;
    const std::string_view rest = std::string_view(name).substr(kVersionDigits);
    if (rest != ".json" && !rest.starts_with(".checkpoint.")) continue;
    const Names pieces = Split(rest.substr(1), '.');
    if (pieces.back() != "json" && pieces.back() != "parquet") continue;
    listing.newest_version = std::max(listing.newest_version, *version);
    if (rest == ".checkpoint.parquet") part_sets[{*version, 1}] = {name};
    if (pieces.size() == 3) listing.has_v2_checkpoint = true;
    if (pieces.size() == 4) part_sets[{*version, WholeNumber(pieces[2]).value_or(0)}].push_back(name);
  }
  for (auto& [set, parts] : part_sets) {
    if (std::ssize(parts) == set.second) listing.checkpoints[set.first] = std::move(parts);
  }
  return listing;
}

}  // namespace

std::string Log::CommitPath(int64_t version) const { return std::format("{}/{:020}.json", log_folder(), version); }

std::optional<std::vector<Json>> Log::ReadCommit(int64_t version) const {
  const std::optional<std::string> bytes = store_.Get(CommitPath(version));
  if (!bytes) return std::nullopt;
  std::vector<Json> actions;
  for (const std::string& line : Split(*bytes, '\n')) {
    if (!Trim(line).empty()) actions.push_back(Json::parse(line, nullptr, /*allow_exceptions=*/false));
  }
  if (actions.empty() || !std::ranges::all_of(actions, &Json::is_object)) {
    Fail(ErrorKind::kCorrupt, "{} is damaged: it is not lines of JSON. Restore it from a backup",
         store_.Locate(CommitPath(version)));
  }
  return actions;
}

void Log::ReplayCommits(Snapshot& snapshot, int64_t last_version) const {
  while (snapshot.version < last_version) {
    std::optional<std::vector<Json>> actions = ReadCommit(snapshot.version + 1);
    if (!actions) return;
    try {
      for (Json& action : *actions) snapshot.Replay(std::move(action));
    } catch (const Json::exception& error) {
      Fail(ErrorKind::kCorrupt, "{} is damaged ({}). Restore it from a backup",
           store_.Locate(CommitPath(snapshot.version + 1)), error.what());
    }
    ++snapshot.version;
  }
}

std::optional<Snapshot> Log::Load(std::optional<int64_t> version) const {
  const LogListing listing = ReadListing(store_.List(log_folder()));
  if (listing.newest_version < 0) return std::nullopt;
  Snapshot snapshot;
  if (auto checkpoint = listing.checkpoints.upper_bound(version.value_or(kNoLimit));
      checkpoint != listing.checkpoints.begin()) {
    --checkpoint;
    for (const std::string& part : checkpoint->second) ReadCheckpoint(store_, log_folder() + "/" + part, snapshot);
    snapshot.version = checkpoint->first;
  }
  // Commits are asked for one by one, since a listing that races with writers can have holes.
  ReplayCommits(snapshot, version.value_or(kNoLimit));

  const std::string table = store_.Locate(folder_);
  if (version > listing.newest_version) {
    Fail(ErrorKind::kUsage, "{} has no version {}; its latest is {}", table, *version, listing.newest_version);
  }
  if (snapshot.version < version.value_or(listing.newest_version)) {
    if (listing.has_v2_checkpoint) {
      Fail(ErrorKind::kRefused, "{} uses the Delta feature v2Checkpoint, which lakeload does not handle", table);
    }
    Fail(ErrorKind::kCorrupt, "{} cannot be read{}: version {} is missing from its log", table,
         version ? std::format(" at version {}", *version) : "", snapshot.version + 1);
  }
  if (!snapshot.protocol.is_object() || !snapshot.metadata.is_object()) {
    Fail(ErrorKind::kCorrupt, "{} is damaged: its log gives no protocol or no metadata", table);
  }
  return snapshot;
}

void Log::Refresh() {
  if (latest_ && latest_commit_ && store_.Get(CommitPath(latest_->version)) == latest_commit_) {
    const int64_t before = latest_->version;
    ReplayCommits(*latest_, kNoLimit);
    if (latest_->version == before) return;
  } else {
    latest_ = Load(std::nullopt);
  }
  latest_commit_ = latest_ ? store_.Get(CommitPath(latest_->version)) : std::nullopt;
}

bool Log::WasDropped() const {
  if (!latest_ || !latest_commit_) return false;
  if (const std::optional<std::string> commit = store_.Get(CommitPath(latest_->version)))
    return commit != latest_commit_;
  // Cleaning up a log leaves a later checkpoint.
  const LogListing listing = ReadListing(store_.List(log_folder()));
  return !listing.has_v2_checkpoint && listing.checkpoints.lower_bound(latest_->version) == listing.checkpoints.end();
}

Snapshot Log::At(int64_t version) const {
  std::optional<Snapshot> snapshot = Load(version);
  if (!snapshot) Fail(ErrorKind::kRetry, "{} was dropped while it was being read", store_.Locate(folder_));
  return std::move(*snapshot);
}

}  // namespace lakeload::delta
