#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "load/activity.h"
#include "load/tracked_table.h"

namespace lakeload {

// Of a `load_id=` folder among others.
enum class SeriesPlace : uint8_t { kAlone, kEarlier, kLast };

// When a load is accounted for.
struct Occasion {
  bool is_end = true;  // Of the input.
  bool load_id_is_explicit = false;
  bool follows = false;
  SeriesPlace place = SeriesPlace::kAlone;
  int64_t started_at_ms = 0;

  bool is_judged() const { return is_end || follows; }
};

// One table's part in a load, while that is accounted for.
struct TableAccount {
  TableName name;                 // Empty for an input that has named no table.
  TrackedTable* table = nullptr;  // Null if the load has not opened it.
  Expectations expected;

  std::optional<TableReport> report;
  std::unique_ptr<TrackedTable> opened;  // By the accountant.
  std::optional<Activity> activity;      // Nothing if the table has no ledger, or that could not be read.
  std::optional<Error> obstacle;
  std::vector<Alert> standing;                // Every expectation that is not met.
  std::vector<Alert> alerts;                  // Those that this job has not reported before.
  std::optional<std::vector<Alert>> verdict;  // To be stored, for the load's repeats.

  bool is_named() const { return !name.name.empty(); }
  Ledger& ledger() const { return *table->ledger(); }
  bool is_repeat() const { return report && report->status == LoadStatus::kSkipped && report->number != 0; }
  // A pipe has gone on without committing anything to it.
  bool is_idle() const { return !report && table != nullptr && !opened; }
  bool has_new_alert() const { return std::ranges::contains(alerts, false, &Alert::is_repeat); }
};

}  // namespace lakeload
