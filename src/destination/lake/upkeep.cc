#include "destination/lake/upkeep.h"

#include "base/clock.h"
#include "base/error.h"
#include "delta/checkpoint.h"
#include "delta/features.h"
#include "delta/file_layout.h"
#include "destination/lake/compaction.h"
#include "destination/lake/hidden_table.h"
#include "destination/lake/log_cleanup.h"
#include "destination/lake/vacuum.h"

namespace lakeload {
namespace {

// How long each kind of file is kept.
struct Retention {
  int64_t tombstones_ms = 0;  // The table's own setting.
  int64_t removed_ms = 0;
  int64_t abandoned_ms = 0;
  int64_t log_ms = 0;
};

int64_t DurationSetting(const delta::Snapshot& table, const std::string& name, const char* property,
                        int64_t fallback_ms) {
  if (const std::optional<int64_t> duration = table.DurationMillis(property, fallback_ms)) return *duration;
  Fail(ErrorKind::kRefused,
       "{}: its property {} is \"{}\", which is not a time. Set it to one such as \"interval 7 days\"", name, property,
       Excerpt(table.Property(property).value_or("")));
}

Retention RetentionOf(const delta::Snapshot& table, const std::string& name, const Upkeep& upkeep) {
  Retention kept{.tombstones_ms =
                     DurationSetting(table, name, delta::kFileRetentionProperty, delta::kUsualFileRetentionMillis)};
  // Kept changes are of use only with the version before them.
  kept.removed_ms = upkeep.retention_ms.value_or(std::max(kept.tombstones_ms, upkeep.changes_ms.value_or(0)));
  if (kept.removed_ms < kept.tombstones_ms && !upkeep.force) {
    Fail(ErrorKind::kRefused,
         "{}: --retain is shorter than the table's retention ({}), so it could delete files that a reader or a load "
         "is using. If none runs for that long, add --force",
         name, table.Property(delta::kFileRetentionProperty).value_or("7 days"));
  }
  kept.abandoned_ms = upkeep.abandoned_ms.value_or(std::max(kWeekMillis, kept.removed_ms));
  // A running writer would take a deleted version for a free one, and a retained load needs the version before it.
  kept.log_ms = std::max({DurationSetting(table, name, "delta.logRetentionDuration", 30 * delta::kDayMillis),
                          kept.removed_ms, kept.abandoned_ms, upkeep.changes_ms.value_or(kWeekMillis)});
  return kept;
}

void MaintainLog(delta::Log& log, const std::string& name, const CompactionRule& rule, const Retention& kept,
                 const std::function<StagedPaths()>& read_ledger, const Upkeep& upkeep, UpkeepReport& report) {
  Compact(log, name, rule, upkeep, report);
  if (!upkeep.dry_run) delta::WriteCheckpoint(log);
  const int64_t now_ms = NowMillis();
  const std::vector<Store::Object> files = log.store().Walk(log.folder());
  const VacuumCutoffs cutoffs = {now_ms - kept.removed_ms, now_ms - kept.abandoned_ms,
                                 /*outlasts_tombstones=*/kept.removed_ms > kept.tombstones_ms};
  Vacuum(log, files, cutoffs, read_ledger, upkeep.dry_run, report);
  if (read_ledger().replacement_is_pending) {
    if (!std::ranges::contains(report.notes, kPendingReplacementNote))
      report.notes.emplace_back(kPendingReplacementNote);
  } else if (log.latest()->Lists("checkpointProtection")) {
    report.notes.emplace_back("the log is not cleaned, as it has the Delta feature checkpointProtection");
  } else if (Lower(log.latest()->Property("delta.enableExpiredLogCleanup").value_or("")) != "false") {
    report.deleted_log_files += CleanLog(log, files, now_ms - kept.log_ms, upkeep.dry_run);
  }
}

}  // namespace

void MaintainLakeTable(delta::Log& log, const std::string& name, const LedgerPlace& ledger, const Upkeep& upkeep,
                       UpkeepReport& report) {
  const delta::Snapshot& table = log.latest().value();
  delta::CheckWritable(table, name, delta::Change::kMoveRows);
  const Retention kept = RetentionOf(table, name, upkeep);
  const auto read_ledger = [&] { return upkeep.read_ledger(ledger, NowMillis() - kept.abandoned_ms); };
  MaintainLog(log, name, {upkeep.key, delta::ClusteringColumns(table)}, kept, read_ledger, upkeep, report);

  delta::Log hidden(log.store(), HiddenFolderIn(ledger));
  hidden.Refresh();
  if (!hidden.latest()) return;
  const CompactionRule rule = {
      .key = delta::FileLayout(log.latest()->metadata).StoredNames(upkeep.key),
      .admits = IsSettledHiddenFile,
      .sift = [&](const BatchPtr& rows) { return HiddenRowsSince(*rows, upkeep.hidden_since_ms); }};
  const auto read_pending = [&] { return StagedPaths{.replacement_is_pending = read_ledger().replacement_is_pending}; };
  MaintainLog(hidden, "the hidden changes of " + name, rule, kept, read_pending, upkeep, report);
}

}  // namespace lakeload
