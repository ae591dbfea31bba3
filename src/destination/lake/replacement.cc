#include "destination/lake/replacement.h"

#include <algorithm>

#include "delta/deletion_vector.h"
#include "delta/file_layout.h"
#include "destination/lake/hidden_table.h"
#include "destination/lake/vacuum.h"

namespace lakeload {
namespace {

// Below zero when it is not known. A capture that changed nothing made no version, and names the one that it found.
int64_t BaseVersion(const delta::Log& log, const Replacement& replacement) {
  const int64_t version = replacement.first_outcome.version.value_or(-1);
  const std::optional<std::vector<Json>> actions = version < 0 ? std::nullopt : log.ReadCommit(version);
  if (!actions) return -1;
  const Json note = MemberOr(delta::CommitInfoOf(*actions), "lakeload", Json());
  return MemberOr<int64_t>(note, "load", 0) == replacement.landed.front().number ? version - 1 : version;
}

bool Hides(const Manifest& load) { return load.rule.fold && load.rule.fold->has_hidden; }

constexpr int64_t kForEver = std::numeric_limits<int64_t>::max();

int64_t TombstoneSeconds(const Manifest& load) {
  return Hides(load) && load.rule.fold->tombstone_seconds > 0 ? load.rule.fold->tombstone_seconds : kForEver;
}

// Whether a load that is undone may have let tombstones go that the rebuilt table still needs.
bool RevivesTombstones(const Replacement& replacement) {
  const Manifest& last = replacement.loads.back();
  const auto is_shorter = [&](const Manifest& load) { return TombstoneSeconds(load) < TombstoneSeconds(last); };
  return !replacement.starts_empty() && Hides(last) && std::ranges::any_of(replacement.landed, is_shorter);
}

bool NeedsExpiredTombstones(const Replacement& replacement) {
  const auto expires = [](const Manifest& load) { return TombstoneSeconds(load) != kForEver; };
  return RevivesTombstones(replacement) ||
         (!replacement.starts_empty() && std::ranges::any_of(replacement.loads, expires));
}

void AddPaths(const delta::Log& log, const delta::Files& files, Names& paths) {
  for (const delta::AddFile& file : files) {
    paths.push_back(file.path());
    if (auto vector = delta::DeletionVectorPath(log, file.deletion_vector())) paths.push_back(std::move(*vector));
  }
}

// Empty if all are there.
std::string FirstVacuumed(const delta::Log& log, const Names& paths) {
  const std::set<std::string> condemned = FilesBeingVacuumed(log);
  const auto gone = std::ranges::find_if(paths, [&](const std::string& path) {
    return condemned.contains(path) || !log.store().Open(log.folder() + "/" + path);
  });
  return gone != paths.end() ? *gone : "";
}

bool ChangesRows(const Json& action) {
  return MemberOr(MemberOr(action, "add", Json()), "dataChange", false) ||
         MemberOr(MemberOr(action, "remove", Json()), "dataChange", false);
}

}  // namespace

bool CanSwapFiles(const delta::Snapshot& snapshot, const Replacement& replacement) {
  // With another mode or key, a replay may have made the old load remove rows that only a rebuild brings back.
  const auto changes_rule = [](const Manifest& load) {
    return load.replay && (load.replay->corrections.mode || load.replay->corrections.key);
  };
  return !replacement.is_replay && std::ranges::none_of(replacement.landed, changes_rule) &&
         replacement.old_load.rule.mode == Mode::kAppend &&
         std::ranges::all_of(replacement.loads, [](const Manifest& load) { return load.rule.mode == Mode::kAppend; }) &&
         std::ranges::all_of(replacement.old_load.files,
                             [&](const StagedFile& file) { return snapshot.files.contains(file.path); });
}

void CheckRebuildable(const delta::Log& log, const std::string& hidden_folder, const std::string& app_id,
                      const Replacement& replacement) {
  const auto refuse = [&](std::string_view why) { replacement.Refuse(log.store().Locate(log.folder()), why); };
  const int64_t base = BaseVersion(log, replacement);
  std::optional<delta::FileLayout> layout;
  for (int64_t version = base; version <= log.latest()->version; ++version) {
    const std::optional<std::vector<Json>> actions = version < 0 ? std::nullopt : log.ReadCommit(version);
    if (!actions) refuse("the table's log no longer reaches back to it");
    const auto is_ours = [&](const Json& action) {
      return MemberOr<std::string>(MemberOr(action, "txn", Json()), "appId", "") == app_id;
    };
    if (version > base && std::ranges::any_of(*actions, ChangesRows) && std::ranges::none_of(*actions, is_ours)) {
      refuse(std::format("another writer has changed rows since, in version {}", version));
    }
    // Staged files know their columns by name alone.
    if (!layout) layout.emplace(log.At(version).metadata);
    for (const Json& action : *actions) {
      const Json metadata = MemberOr(action, "metaData", Json());
      if (metadata.is_null()) continue;
      const delta::FileLayout earlier = std::exchange(*layout, delta::FileLayout(metadata));
      if (const std::string lost = layout->LostColumn(earlier, earlier.schema()->field_names()); !lost.empty())
        refuse(std::format("the column {} has been renamed, dropped or changed since, in version {}", lost, version));
    }
  }
  const auto require = [&](const delta::Log& holder, const Names& paths, const std::string& whose) {
    if (const std::string gone = FirstVacuumed(holder, paths); !gone.empty())
      refuse(std::format("{} has been vacuumed, {}", gone, whose));
  };
  Names needed;
  for (const Manifest& load : replacement.loads) {
    for (const StagedFile& file : load.files) needed.push_back(file.path);
  }
  require(log, std::exchange(needed, {}), "and a load's changes are kept only for `maintain --retain-changes`");
  if (!replacement.starts_empty()) AddPaths(log, log.At(base).LiveFiles(), needed);
  require(log, std::exchange(needed, {}), std::format("so version {} is past `maintain --retain`", base));
  if (!NeedsExpiredTombstones(replacement)) return;
  delta::Log hidden(log.store(), hidden_folder);
  hidden.Refresh();
  const std::optional<delta::Files> tombstones = HiddenFilesBefore(hidden, replacement.landed.front());
  if (!tombstones) refuse("the log of the table's tombstones no longer reaches back to it");
  AddPaths(hidden, tombstones.value(), needed);
  require(hidden, needed, "and held tombstones that were in force then");
}

Rebuild PlanRebuild(const delta::Log& log, const std::string& hidden_folder, const Replacement& replacement) {
  Rebuild rebuild;
  for (const Manifest& load : replacement.loads) rebuild.loads.push_back(&load);
  if (NeedsExpiredTombstones(replacement)) {
    delta::Log hidden(log.store(), hidden_folder);
    hidden.Refresh();
    rebuild.hidden_start = HiddenFilesBefore(hidden, replacement.landed.front()).value();
    rebuild.revives_tombstones = RevivesTombstones(replacement);
  }
  if (!CanSwapFiles(*log.latest(), replacement)) {
    if (!replacement.starts_empty()) rebuild.start = log.At(BaseVersion(log, replacement)).LiveFiles();
    return rebuild;
  }
  rebuild.start = log.latest()->LiveFiles();
  std::erase_if(rebuild.start, [&](const delta::AddFile& file) {
    return std::ranges::contains(replacement.old_load.files, file.path(), &StagedFile::path);
  });
  rebuild.loads = {std::ranges::max(rebuild.loads, {}, &Manifest::number)};
  return rebuild;
}

}  // namespace lakeload
