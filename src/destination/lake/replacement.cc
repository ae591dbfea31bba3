#include "destination/lake/replacement.h"

#include <algorithm>

#include "base/error.h"
#include "delta/deletion_vector.h"
#include "delta/file_layout.h"
#include "destination/lake/vacuum.h"

namespace lakeload {
namespace {

// Below zero when it is not known.
int64_t BaseVersion(const Replacement& replacement) { return replacement.first_outcome.version.value_or(0) - 1; }

bool ChangesRows(const Json& action) {
  return MemberOr(MemberOr(action, "add", Json()), "dataChange", false) ||
         MemberOr(MemberOr(action, "remove", Json()), "dataChange", false);
}

}  // namespace

bool CanSwapFiles(const delta::Snapshot& snapshot, const Replacement& replacement) {
  return replacement.old_load.rule.mode == Mode::kAppend &&
         std::ranges::all_of(replacement.loads, [](const Manifest& load) { return load.rule.mode == Mode::kAppend; }) &&
         std::ranges::all_of(replacement.old_load.files,
                             [&](const StagedFile& file) { return snapshot.files.contains(file.path); });
}

void CheckRebuildable(const delta::Log& log, const std::string& app_id, const Replacement& replacement) {
  const auto refuse = [&](std::string_view why) {
    Fail(ErrorKind::kRefused,
         "load {} of {} cannot be replaced: {}. Load the corrections under a new load id, or rebuild the table with "
         "--full-refresh",
         replacement.old_load.load_id, log.store().Locate(log.folder()), why);
  };
  std::optional<delta::FileLayout> layout;
  for (int64_t version = BaseVersion(replacement); version <= log.latest()->version; ++version) {
    const std::optional<std::vector<Json>> actions = version < 0 ? std::nullopt : log.ReadCommit(version);
    if (!actions) refuse("the table's log no longer reaches back to it");
    const auto is_ours = [&](const Json& action) {
      return MemberOr<std::string>(MemberOr(action, "txn", Json()), "appId", "") == app_id;
    };
    if (version > BaseVersion(replacement) && std::ranges::any_of(*actions, ChangesRows) &&
        std::ranges::none_of(*actions, is_ours)) {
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
  Names needed;
  for (const delta::AddFile& file : log.At(BaseVersion(replacement)).LiveFiles()) {
    needed.push_back(file.path());
    if (auto vector = delta::DeletionVectorPath(log, file.deletion_vector())) needed.push_back(std::move(*vector));
  }
  for (const Manifest& load : replacement.loads) {
    for (const StagedFile& file : load.files) needed.push_back(file.path);
  }
  const std::set<std::string> condemned = FilesBeingVacuumed(log);
  for (const std::string& path : needed) {
    if (condemned.contains(path) || !log.store().Open(log.folder() + "/" + path))
      refuse(std::format("{} has been vacuumed", path));
  }
}

Rebuild PlanRebuild(const delta::Log& log, const Replacement& replacement) {
  Rebuild rebuild;
  for (const Manifest& load : replacement.loads) rebuild.loads.push_back(&load);
  if (!CanSwapFiles(*log.latest(), replacement)) {
    rebuild.start = log.At(BaseVersion(replacement)).LiveFiles();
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
