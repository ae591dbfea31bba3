#include "ops/status.h"

#include <algorithm>

#include "base/clock.h"
#include "base/log.h"
#include "load/expectations.h"
#include "ops/maintain.h"

namespace lakeload::ops {
namespace {

// Fewer small files do not slow a reader.
constexpr int64_t kFilesWorthCompacting = 20;

std::optional<TableStatus::Load> LastLanded(Ledger& ledger) {
  for (int64_t number = ledger.head(); number > 0; --number) {
    const std::optional<Outcome> outcome = ledger.OutcomeOf(number);
    if (!outcome || outcome->abandoned) continue;
    const Manifest& load = ledger.Read(number);
    return {{load.load_id, std::max(load.sealed_at_ms, outcome->finished_at_ms), CountsOfLoad(load, *outcome),
             outcome->version}};
  }
  return std::nullopt;
}

}  // namespace

bool TableStatus::maintenance_is_due() const {
  return files_to_compact >= kFilesWorthCompacting || files_to_delete > 0;
}

std::string_view TableStatus::state() const {
  if (error) return "unreadable";
  if (last_run_failed()) return "failed";
  if (pending) return "pending";
  if (is_stale) return "stale";
  return alerts().empty() ? "ok" : "alert";
}

TableStatus StatusOf(TrackedTable& table, int64_t memory_bytes) {
  Ledger& ledger = *table.ledger();
  TableStatus status{.name = table.name(), .activity = Activity::Of(ledger)};
  Activity& activity = status.activity;
  activity.CatchUp(ledger);
  status.loads = ledger.head();
  status.last_load = LastLanded(ledger);
  if (const Manifest* load = ledger.Pending())
    status.pending = {load->load_id, load->sealed_at_ms, {.read = load->rows}};
  const int64_t now_ms = NowMillis();
  if (activity.since_ms != 0) status.lag_ms = now_ms - std::max(activity.changed_at_ms, activity.since_ms);
  status.is_stale = !JudgeActivity({.fresh_seconds = activity.fresh_seconds}, activity, {.now_ms = now_ms}).empty();

  try {
    UpkeepReport due;
    Maintain(table, {.memory_bytes = memory_bytes, .dry_run = true}, due);
    status.files_to_compact = due.compacted_files;
    status.files_to_delete = due.deleted_files;
  } catch (const Error& error) {
    Warn("{}: it is not known whether maintenance is due: {}", table.name().ToString(), error.what());
  }
  return status;
}

}  // namespace lakeload::ops
