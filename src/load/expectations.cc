#include "load/expectations.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "model/upkeep.h"

namespace lakeload {
namespace {

constexpr int64_t kMillisInADay = kWeekMillis / 7;
constexpr size_t kFewestWeeks = 3;

auto HoursOfDay(const Activity& activity, int64_t day_ms) {
  return activity.hours | std::views::filter([day_ms](const Activity::Hour& hour) {
           return hour.first_ms >= day_ms && hour.first_ms < day_ms + kMillisInADay;
         });
}

double ChangesOfDay(const Activity& activity, int64_t day_ms) {
  int64_t changes = 0;
  for (const Activity::Hour& hour : HoursOfDay(activity, day_ms)) changes += hour.changes;
  return static_cast<double>(changes);
}

// Up to the run that started nearest to `at_ms`, since no schedule is kept to the second.
double ChangesOfDayUntil(const Activity& activity, int64_t day_ms, int64_t at_ms) {
  double changes = 0;
  int64_t before_ms = day_ms;
  for (const Activity::Hour& hour : HoursOfDay(activity, day_ms)) {
    if (hour.first_ms - at_ms > at_ms - before_ms) break;
    const int64_t span_ms = hour.last_ms - hour.first_ms;
    const int64_t passed_ms = std::clamp<int64_t>(at_ms - hour.first_ms, 0, span_ms);
    const double later_runs = static_cast<double>(hour.runs - 1) *
                              (span_ms > 0 ? static_cast<double>(passed_ms) / static_cast<double>(span_ms) : 1);
    changes += static_cast<double>(hour.changes) * (1 + later_runs) / static_cast<double>(hour.runs);
    before_ms = hour.last_ms;
  }
  return changes;
}

double MedianOfSorted(const std::vector<double>& values) {
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

// Empty unless today is out of the ordinary.
std::string VolumeAnomaly(double factor, const Activity& activity, const Moment& moment) {
  const int64_t local_ms = moment.started_at_ms + moment.utc_offset_ms;
  const int64_t today_ms = moment.started_at_ms - local_ms % kMillisInADay;
  std::vector<double> until_now;
  std::vector<double> whole_days;
  // The history's first day has the initial load, or is cut short.
  for (int64_t back_ms = kWeekMillis;
       back_ms <= kWeeksOfActivity * kWeekMillis && today_ms - back_ms > activity.since_ms; back_ms += kWeekMillis) {
    until_now.push_back(ChangesOfDayUntil(activity, today_ms - back_ms, moment.started_at_ms - back_ms));
    whole_days.push_back(ChangesOfDay(activity, today_ms - back_ms));
  }
  if (activity.since_ms == 0 || until_now.size() < kFewestWeeks) return "";
  std::ranges::sort(until_now);
  std::ranges::sort(whole_days);

  const double today = ChangesOfDay(activity, today_ms);
  const bool is_low = today * factor < MedianOfSorted(until_now);
  const bool is_high = moment.run_changed_rows && today > factor * std::max(MedianOfSorted(whole_days), 1.0);
  if (!is_low && !is_high) return "";
  const std::chrono::weekday weekday{std::chrono::sys_days(std::chrono::days(local_ms / kMillisInADay))};
  return std::format("{} changed today, where the last {} {:%A}s had a median of {} {} (--expect-volume {})",
                     Counted(std::llround(today), "row"), until_now.size(), weekday,
                     WithCommas(std::llround(MedianOfSorted(is_low ? until_now : whole_days))),
                     is_low ? "by this time" : "in all", factor);
}

}  // namespace

std::vector<Alert> JudgeCounts(const Expectations& expected, const Counts& counts) {
  std::vector<Alert> alerts;
  if (const int64_t rows = counts.read - counts.rejected; rows < expected.min_rows) {
    alerts.push_back({"rows", std::format("the run brought {}, fewer than --expect-rows {}", Counted(rows, "row"),
                                          expected.min_rows)});
  }
  if (expected.must_change && ChangesIn(counts) == 0)
    alerts.push_back(
        {"change", std::format("the run changed no row ({}), against --expect-change", counts.ToString())});
  return alerts;
}

std::vector<Alert> JudgeActivity(const Expectations& expected, const Activity& activity, const Moment& moment) {
  std::vector<Alert> alerts;
  const int64_t age_ms = moment.now_ms - std::max(activity.changed_at_ms, activity.since_ms);
  if (expected.fresh_seconds > 0 && age_ms > expected.fresh_seconds * 1000) {
    const std::string fault =
        activity.since_ms == 0 ? "no row has ever landed" : "no row has changed for " + AgeText(age_ms);
    alerts.push_back(
        {"fresh", std::format("{}, against --expect-fresh {}", fault, AgeText(expected.fresh_seconds * 1000))});
  }
  if (std::string anomaly = expected.volume_factor > 0 ? VolumeAnomaly(expected.volume_factor, activity, moment) : "";
      !anomaly.empty()) {
    alerts.push_back({"volume", std::move(anomaly)});
  }
  return alerts;
}

std::string AgeText(int64_t millis) {
  const int64_t seconds = std::max<int64_t>(millis / 1000, 0);
  // An amount is given in the next unit once that is exact, or once rounding hides little.
  for (const auto& [unit, letter] : {std::pair(86'400, 'd'), std::pair(3600, 'h'), std::pair(60, 'm')}) {
    if (seconds >= int64_t{3} * unit || (seconds >= unit && seconds % unit == 0))
      return std::format("{}{}", seconds / unit, letter);
  }
  return std::format("{}s", seconds);
}

}  // namespace lakeload
