#include "load/activity.h"

#include <algorithm>
#include <array>

#include "base/clock.h"
#include "base/log.h"
#include "model/upkeep.h"
#include "store/store.h"

namespace lakeload {
namespace {

constexpr int kActivityFormat = 1;
constexpr int64_t kHourMillis = 3'600'000;
constexpr size_t kRecentRuns = 24;
// Bounds the first look at a long ledger.
constexpr int64_t kMostLoadsCaughtUp = 500;

std::string ActivityPath(const Ledger& ledger) { return ledger.place().folder + "/activity.json"; }

int64_t LastEnded(Ledger& ledger) { return ledger.head() - (ledger.Pending() != nullptr ? 1 : 0); }

Activity ParseActivity(const Json& json) {
  const Json& unjudged = json.at("unjudged");
  Activity activity{.counted_through = json.at("counted_through").get<int64_t>(),
                    .audited_through = json.at("audited_through").get<int64_t>(),
                    .delivered_through = json.at("delivered_through").get<int64_t>(),
                    .since_ms = json.at("since_ms").get<int64_t>(),
                    .changed_at_ms = json.at("changed_at_ms").get<int64_t>(),
                    .recent_changes = json.at("recent_changes").get<std::deque<int64_t>>(),
                    .unjudged = {Counts::FromJson(unjudged), unjudged.at("at_ms").get<int64_t>(),
                                 unjudged.at("has_files").get<bool>()},
                    .fresh_seconds = json.at("fresh_seconds").get<int64_t>()};
  for (const Json& hour : json.at("hours")) {
    const auto [first_ms, last_ms, runs, changes] = hour.get<std::array<int64_t, 4>>();
    activity.hours.push_back({first_ms, last_ms, runs, changes});
  }
  if (const Json& run = json.at("last_run"); !run.is_null()) {
    activity.last_run = {run.at("at_ms").get<int64_t>(), run.at("load_id").get<std::string>(),
                         run.at("status").get<std::string>(), run.at("error").get<std::string>(),
                         AlertsFromJson(run.at("alerts"))};
  }
  return activity;
}

}  // namespace

Activity Activity::Of(const Ledger& ledger) {
  const std::optional<std::string> text = ledger.place().store.Get(ActivityPath(ledger));
  if (!text) return {};
  try {
    if (const Json json = Json::parse(*text); json.at("format") == kActivityFormat) return ParseActivity(json);
  } catch (const Json::exception&) {
    Warn("the summary of recent runs in {} cannot be read, and is made again from the manifests", ledger.Locate());
  }
  return {};
}

void Activity::Store(const Ledger& ledger) const {
  Json json = {{"format", kActivityFormat},
               {"counted_through", counted_through},
               {"audited_through", audited_through},
               {"delivered_through", delivered_through},
               {"since_ms", since_ms},
               {"changed_at_ms", changed_at_ms},
               {"fresh_seconds", fresh_seconds},
               {"unjudged", unjudged.counts.ToJson()},
               {"last_run", nullptr},
               {"recent_changes", recent_changes},
               {"hours", Json::array()}};
  json["unjudged"].update({{"at_ms", unjudged.at_ms}, {"has_files", unjudged.has_files}});
  for (const Hour& hour : hours) json["hours"].push_back({hour.first_ms, hour.last_ms, hour.runs, hour.changes});
  if (last_run) {
    json["last_run"] = {{"at_ms", last_run->at_ms},
                        {"load_id", last_run->load_id},
                        {"status", last_run->status},
                        {"error", last_run->error},
                        {"alerts", AlertsToJson(last_run->alerts)}};
  }
  ledger.place().store.Put(ActivityPath(ledger), Dump(json) + "\n");
}

void Activity::CatchUp(Ledger& ledger) {
  // Another run may have counted loads that this one has yet to see.
  if (counted_through > LastEnded(ledger)) ledger.Refresh();
  const int64_t last = LastEnded(ledger);
  if (counted_through > last) *this = {};
  if (last - counted_through > kMostLoadsCaughtUp) {
    if (counted_through == 0) delivered_through = last - kMostLoadsCaughtUp;
    counted_through = last - kMostLoadsCaughtUp;
    since_ms = 0;
  }
  while (counted_through < last) {
    const Manifest& load = ledger.Read(++counted_through);
    const Outcome outcome = ledger.OutcomeOf(load.number).value();
    if (since_ms == 0) since_ms = load.sealed_at_ms;
    // A replay brings nothing new.
    if (outcome.abandoned || load.replay) continue;
    if (load.context.has_expectations) {
      // Files are one load, where a pipe or a capture goes on from its checkpoint.
      const bool goes_on =
          load.inputs.empty() && !unjudged.has_files && load.context.started_at_ms - unjudged.at_ms < kRerunMillis;
      unjudged = {goes_on ? unjudged.counts : Counts(), load.sealed_at_ms, !load.inputs.empty()};
      unjudged.counts += CountsOfLoad(load, outcome);
    }
    CountRun(load.context.started_at_ms > 0 ? load.context.started_at_ms : load.sealed_at_ms,
             ChangesIn(outcome.counts));
    if (ChangesIn(outcome.counts) > 0) changed_at_ms = std::max(load.sealed_at_ms, outcome.finished_at_ms);
  }
}

void Activity::CountRun(int64_t started_at_ms, int64_t changes) {
  const auto hour_of = [](const Hour& hour) { return hour.first_ms / kHourMillis; };
  auto hour = std::ranges::lower_bound(hours, started_at_ms / kHourMillis, {}, hour_of);
  if (hour == hours.end() || hour_of(*hour) != started_at_ms / kHourMillis)
    hour = hours.insert(hour, {started_at_ms, started_at_ms});
  *hour = {std::min(hour->first_ms, started_at_ms), std::max(hour->last_ms, started_at_ms), hour->runs + 1,
           hour->changes + changes};
  const int64_t oldest_ms = NowMillis() - kWeeksOfActivity * kWeekMillis - 24 * kHourMillis;
  while (!hours.empty() && hours.front().last_ms < oldest_ms) hours.pop_front();

  recent_changes.push_back(changes);
  if (recent_changes.size() > kRecentRuns) recent_changes.pop_front();
}

Counts CountsOfLoad(const Manifest& load, const Outcome& outcome) {
  Counts counts = outcome.counts;
  return counts += {.read = load.context.filtered + load.context.rejected,
                    .skipped = load.context.filtered,
                    .rejected = load.context.rejected};
}

}  // namespace lakeload
