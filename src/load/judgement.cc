#include "load/judgement.h"

#include <algorithm>
#include <ctime>

#include "base/clock.h"
#include "base/log.h"
#include "load/expectations.h"
#include "store/store.h"

namespace lakeload {
namespace {

int64_t UtcOffsetMillis() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  return localtime_r(&now, &local)->tm_gmtoff * 1000;
}

std::string VerdictPath(const TableAccount& account) {
  return std::format("{}/{:020}.alerts.json", account.ledger().place().folder, account.report->number);
}

void AddAlertsOfActivity(TableAccount& account, const Occasion& occasion, bool run_changed_rows) {
  if (!account.is_named()) return;
  const Moment moment{NowMillis(), occasion.started_at_ms, UtcOffsetMillis(), run_changed_rows};
  for (Alert& alert : JudgeActivity(account.expected, account.activity.value_or(Activity()), moment)) {
    if (!std::ranges::contains(account.standing, alert.expectation, &Alert::expectation))
      account.standing.push_back(std::move(alert));
  }
}

// False if the run that made the load was killed before it had judged it.
bool RecallVerdict(TableAccount& account, const Manifest& load) {
  if (!load.context.has_expectations) return true;
  const std::optional<std::string> verdict = account.ledger().place().store.Get(VerdictPath(account));
  if (!verdict) return false;
  account.standing = AlertsFromJson(Json::parse(*verdict));
  for (Alert& alert : account.standing) alert.is_repeat = true;
  return true;
}

}  // namespace

void Judge(TableAccount& account, const Occasion& occasion, Counts& totals) {
  if (occasion.load_id_is_explicit || occasion.follows) totals = {};
  if (account.report) totals += account.report->counts;
  if (!occasion.is_judged()) return;
  const auto unjudged = account.activity ? std::exchange(account.activity->unjudged, {}) : Activity::Unjudged();
  // The rerun of a killed or failed run skips what that one has loaded, and must not take it for missing.
  const bool skips_files = account.report && account.report->status == LoadStatus::kSkipped;
  const bool is_rerun = unjudged.has_files == skips_files && occasion.started_at_ms - unjudged.at_ms < kRerunMillis;
  if (!occasion.load_id_is_explicit && is_rerun && unjudged.counts.read > totals.read) totals = unjudged.counts;

  if (account.is_repeat()) {
    const Manifest& load = account.ledger().Read(account.report->number);
    if (RecallVerdict(account, load)) {
      // That no folder has come is news, although the last one is a repeat.
      if (occasion.place == SeriesPlace::kLast) AddAlertsOfActivity(account, occasion, /*run_changed_rows=*/false);
      return;
    }
    totals = CountsOfLoad(load, account.ledger().OutcomeOf(load.number).value());
  }
  if (!occasion.follows) account.standing = JudgeCounts(account.expected, totals);
  if (occasion.place != SeriesPlace::kEarlier) AddAlertsOfActivity(account, occasion, ChangesIn(totals) > 0);
  if (occasion.load_id_is_explicit && account.report && account.report->number != 0 &&
      account.expected != Expectations())
    account.verdict = account.standing;
  // A capture that has found nothing new makes no load, whatever it has read.
  const bool has_loaded = !account.report || account.report->number != 0;
  if (has_loaded && !occasion.follows && !account.expected.must_change && totals.read > totals.rejected &&
      ChangesIn(totals) == 0) {
    Warn(
        "{}: the load read {} and changed none. If the source should have had news, check it; --expect-change makes "
        "this exit 3",
        account.name.ToString(), Counted(totals.read, "row"));
  }
}

void StoreVerdict(const TableAccount& account) {
  if (account.verdict)
    account.ledger().place().store.Put(VerdictPath(account), Dump(AlertsToJson(*account.verdict)) + "\n");
}

}  // namespace lakeload
