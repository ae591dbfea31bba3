#include "load/delete_cap.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace lakeload {
namespace {

bool MayTakeRows(const Manifest& load) {
  const auto has_deletes = [](const StagedFile& file) { return std::ranges::contains(file.columns, kOpColumn); };
  return load.rule.replaces_table() || load.sweeps() || load.purge || load.rebuilds() ||
         (load.rule.fold && std::ranges::any_of(load.files, has_deletes));
}

}  // namespace

void DeleteCap::Check(const TrackedTable& table, const Manifest& draft) {
  const double percent = percent_.value();
  Ledger& ledger = *table.ledger();
  // A pending load is finished before the seal, where this is asked again.
  if (percent >= 100 || !MayTakeRows(draft) || ledger.Pending() != nullptr) return;
  // Between the loads of one run, the ledger knows a later version than the last look at the table.
  const std::optional<int64_t> landed =
      ledger.head() > 0 ? ledger.OutcomeOf(ledger.head()).value().version : std::nullopt;
  const std::tuple judged(draft.number, std::max(table.state()->version, landed), draft.rows);
  if (passed_ == judged) return;

  const Manifest* latest = ledger.Latest();
  const RowLoss loss = table.table().ForeseeLoss(draft, table.ReplacementFor(draft),
                                                 Liveness(latest != nullptr ? *latest : draft, draft), percent / 100);
  const double share = loss.lost > 0 ? 100 * static_cast<double>(loss.lost) / static_cast<double>(loss.live) : 0;
  if (share > percent) {
    Fail(ErrorKind::kRefused,
         "{}: load {} would delete {} of {} ({}%), and --max-delete allows {}%, so nothing was loaded. Check that the "
         "input is whole and right. If that many are meant to go, run it once with --max-delete {}%",
         table.name().ToString(), draft.load_id, WithCommas(loss.lost), Counted(loss.live, "live row"),
         std::ceil(share * 100) / 100, percent, std::ceil(share));
  }
  passed_ = judged;
}

}  // namespace lakeload
