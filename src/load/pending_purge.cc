#include "load/pending_purge.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "load/column_text.h"

namespace lakeload {

PurgeOutlook PendingPurge::OutlookOf(const VersionPurge& purge) const {
  return plan_.rule().mode == Mode::kOverwrite ? PurgeOutlook() : table_.Foresee(purge);
}

void PendingPurge::Ask(const std::string& column, int64_t version) {
  if (std::exchange(activated_version_, version) == version && (purge_ || !has_had_rows_)) return;
  if (plan_.rule().mode == Mode::kHistory) {
    if (!plan_.rule().purges_absent_keys)
      Warn("{}: a history is not purged of older versions. --full-refresh closes the keys that the input lacks",
           table_.name().ToString());
    return;
  }
  purge_ = plan_.PurgeBelow(column, version);
  if (has_had_rows_) return;
  // Some taps activate the same version at the start of every run, and their states need not wait for that.
  outlook_ = OutlookOf(*purge_);
  if (outlook_.taken == 0) purge_.reset();
}

void PendingPurge::NoteLanded(const Counts& counts) {
  may_have_landed_stale_changes_ |= !plan_.rule().order_by.empty() && counts.skipped > 0;
  if (is_due()) purge_.reset();
}

void PendingPurge::Prepare(bool allows_empty) {
  if (!is_due()) return;
  if (may_have_landed_stale_changes_) {
    Warn(
        "{}: older versions are not purged this time, as a row may have kept one through a stale record in an earlier "
        "commit. A larger --commit-rows and --commit-seconds avoid that",
        table_.name().ToString());
    return purge_.reset();
  }
  if (!has_had_rows_ && outlook_.left == 0 && !allows_empty) {
    Fail(ErrorKind::kRefused,
         "stream {} has activated version {} but has no rows, so the input looks cut short: the purge would empty {} "
         "of {}, and is held back. If that is meant, add --allow-empty",
         stream_name_, purge_->version, table_.name().ToString(), Counted(outlook_.taken, "row"));
  }
  if (const FieldPtr stamp = FindField(plan_.supplied(), purge_->deleted_at))
    purge_->time = MomentAsValue(NowMillis(), *stamp->type());
}

std::string PendingPurge::HarmOf(const VersionPurge& purge) const {
  if (OutlookOf(purge).taken == 0) return "";
  return std::format("activating version {} deletes from {} the rows that did not come again", purge.version,
                     table_.name().ToString());
}

std::string PendingPurge::HarmOfVersion(std::optional<int64_t> version) {
  if (!version || version_column_.empty() || version == harmless_version_ || plan_.rule().mode == Mode::kHistory)
    return "";
  std::string harm = HarmOf(plan_.PurgeBelow(version_column_, *version));
  if (harm.empty()) harmless_version_ = version;
  return harm;
}

}  // namespace lakeload
