#include "destination/databricks/upkeep.h"

#include <re2/re2.h>

#include "base/error.h"
#include "base/threads.h"
#include "destination/databricks/fold_sql.h"
#include "destination/databricks/sql_text.h"
#include "destination/databricks/staging.h"

namespace lakeload::databricks {
namespace {

constexpr int kDeletesAtOnce = 8;
constexpr const char* kFileRetention = "delta.deletedFileRetentionDuration";

// The result of OPTIMIZE has a struct of metrics, which arrives as JSON.
int64_t OptimizeMetric(const Statement& optimized, std::string_view name) {
  const re2::RE2 pattern(std::format(R"re("{}":\s*"?(\d+))re", name));
  int64_t total = 0;
  for (const std::optional<std::string>& cell : optimized.rows | std::views::join) {
    if (int64_t count = 0; cell && re2::RE2::PartialMatch(*cell, pattern, &count)) total += count;
  }
  return total;
}

// A renamed or cloned table shares its home with another, so every ledger there has its say.
StagedPaths StagedPathsIn(Store& store, const std::string& home, const Upkeep& upkeep, int64_t since_ms) {
  StagedPaths all;
  for (const std::string& name : store.List(home)) {
    const std::string folder = std::format("{}/{}", home, name);
    if (folder == StagedFolder(home) || name.contains('.')) continue;
    const StagedPaths& paths = upkeep.read_ledger({store, folder}, since_ms);
    all.retained.insert(paths.retained.begin(), paths.retained.end());
    all.expired.insert(paths.expired.begin(), paths.expired.end());
    all.replacement_is_pending |= paths.replacement_is_pending;
  }
  return all;
}

void DeleteStaged(Catalog& catalog, const std::vector<Store::Object>& files) {
  std::map<std::string, Names> by_folder;
  for (const Store::Object& file : files) by_folder[file.path.substr(0, file.path.rfind('/'))].push_back(file.path);
  const std::vector<std::pair<std::string, Names>> folders(by_folder.begin(), by_folder.end());
  ParallelFor(folders.size(), kDeletesAtOnce, [&](size_t index) {
    const auto& [folder, paths] = folders[index];
    for (const std::string& path : paths) catalog.store().Delete(path);
    if (IsVolumePath(folder)) DeleteFolderIfEmpty(catalog.workspace(), folder);
  });
}

}  // namespace

void MaintainTable(Catalog& catalog, const Names& path, const TableInfo& table, const std::string& home,
                   const Upkeep& upkeep, UpkeepReport& report) {
  if (upkeep.retention_ms) {
    Fail(
        ErrorKind::kUsage,
        "a warehouse's VACUUM takes no --retain. Leave it out, and set the property delta.deletedFileRetentionDuration "
        "of {}",
        Join(path, "."));
  }
  const int64_t abandoned_before_ms = NowMillis() - upkeep.abandoned_ms.value_or(kWeekMillis);
  // Files are listed first, so a load that seals meanwhile is seen.
  std::vector<Store::Object> files = catalog.store().Walk(StagedFolder(home));
  const StagedPaths staged = StagedPathsIn(catalog.store(), home, upkeep, abandoned_before_ms);
  if (staged.replacement_is_pending) report.notes.emplace_back(kPendingReplacementNote);
  if (upkeep.changes_ms > kWeekMillis && !table.properties.contains(kFileRetention)) {
    report.notes.push_back(std::format(
        "VACUUM keeps earlier versions for 7 days, so no replay can go back further until the table's {} is raised",
        kFileRetention));
  }
  std::erase_if(files, [&](const Store::Object& file) {
    if (staged.replacement_is_pending || staged.retained.contains(file.path)) return true;
    return !staged.expired.contains(file.path) && file.modified_ms > abandoned_before_ms;
  });
  if (!upkeep.dry_run) DeleteStaged(catalog, files);
  report.deleted_files += std::ssize(files);
  for (const Store::Object& file : files) report.deleted_bytes += file.bytes;

  const auto send = [&](std::string_view command, const Names& target) {
    const std::string sql = std::format("{} {}", command, QuotePath(target));
    Statement sent;
    if (!upkeep.dry_run) sent = catalog.warehouse().Run(sql, std::format("{} {}", Lower(command), Join(target, ".")));
    report.sql.push_back(sql);
    return sent;
  };
  std::vector<Names> targets = {path};
  if (Names hidden = HiddenTablePath(path, table.id); catalog.Describe(hidden)) targets.push_back(std::move(hidden));
  for (const Names& target : targets) {
    const Statement optimized = send("OPTIMIZE", target);
    report.compacted_files += OptimizeMetric(optimized, "numFilesRemoved");
    report.written_files += OptimizeMetric(optimized, "numFilesAdded");
    if (!staged.replacement_is_pending) send("VACUUM", target);
  }
}

}  // namespace lakeload::databricks
