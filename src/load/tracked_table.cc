#include "load/tracked_table.h"

#include "base/error.h"
#include "base/log.h"
#include "load/lineage.h"

namespace lakeload {

std::optional<TableMemory> TrackedTable::Remembered() const {
  const Manifest* latest = Latest();
  return latest != nullptr ? std::optional(latest->memory) : std::nullopt;
}

void TrackedTable::Look() {
  const std::optional<TableState> before = std::exchange(state_, table_->Refresh());
  if (!state_) return ledger_.reset();
  if (ledger_ && before && before->id == state_->id) {
    ledger_->Refresh();
  } else {
    ledger_ = std::make_unique<Ledger>(table_->ledger_place());
  }
  if (state_->last_applied > ledger_->head()) {
    Fail(ErrorKind::kCorrupt,
         "{} has had {} loads, but its ledger in {} ends at {}. Without the rest rows could be lost or land twice, so "
         "restore the ledger from a backup, or load into a new table",
         name_.ToString(), state_->last_applied, ledger_->Locate(), ledger_->head());
  }
  const Manifest* latest = ledger_->Latest();
  const std::optional<Outcome> last = latest != nullptr ? ledger_->OutcomeOf(latest->number) : std::nullopt;
  if (!last || last->version <= state_->version) return;
  // The ledger was read after the table, so it may simply be newer.
  const std::optional<TableState> now = table_->Refresh();
  if (!now || now->id != state_->id || now->version >= last->version) return Look();
  Fail(ErrorKind::kCorrupt,
       "{} is at version {}, but its ledger in {} says that load {} made version {}. Restore the table's log from a "
       "backup, or load into a new table",
       name_.ToString(), now->version.value(), ledger_->Locate(), latest->load_id, last->version.value());
}

void TrackedTable::Recover() {
  for (Look(); Pending() != nullptr; Look()) {
    const Manifest& load = *ledger_->Pending();
    ledger_->Sync();
    const Outcome outcome = Complete();
    Info("{}: finished load {}, which another run had sealed: {}", name_.ToString(), load.load_id,
         outcome.abandoned ? "it was abandoned" : outcome.counts.ToString());
  }
}

Outcome TrackedTable::Complete() {
  const Manifest& load = *ledger_->Pending();
  try {
    const Outcome outcome = table_->Apply(load, ReplacementFor(load));
    ledger_->Finish(outcome);
    return outcome;
  } catch (const std::exception& failure) {
    if (!ledger_->outlives_run()) throw;
    const Error error = Error::From(failure);
    Fail(error.kind(),
         "{}. Load {} is sealed, so the next run on {} completes it; `lakeload abandon {}` gives it up instead",
         error.what(), load.load_id, name_.ToString(), name_.ToString());
  }
}

Outcome TrackedTable::Land() {
  const std::string load_id = ledger_->Pending()->load_id;
  const Outcome outcome = Complete();
  if (outcome.abandoned)
    Fail(ErrorKind::kRefused, "{}: load {} was abandoned before it could land", name_.ToString(), load_id);
  return outcome;
}

Outcome TrackedTable::Abandon() {
  const Outcome outcome = table_->Abandon(*ledger_->Pending());
  ledger_->Finish(outcome);
  return outcome;
}

PurgeOutlook TrackedTable::Foresee(VersionPurge purge) const {
  for (std::string* column : {&purge.column, &purge.deleted, &purge.deleted_at}) {
    if (!state_ || !state_->schema->GetFieldByName(*column)) column->clear();
  }
  return purge.column.empty() ? PurgeOutlook() : table_->Foresee(purge);
}

std::optional<Replacement> TrackedTable::ReplacementFor(const Manifest& load) const {
  if (!load.rebuilds()) return std::nullopt;
  const Lineage lineage(*ledger_, load);
  Replacement replacement = lineage.Plan(name_.ToString());
  if (load.replay) return replacement;
  // A warehouse applies a replacement in one statement, which cannot do these in their turn.
  const auto truncates = [](const Manifest& step) { return step.fold_state.truncates || step.purge; };
  const bool undoes_one = truncates(replacement.old_load) && ledger_->LeavingOut(replacement.old_load) == nullptr;
  if (undoes_one || std::ranges::any_of(replacement.loads, truncates)) {
    Fail(ErrorKind::kRefused,
         "load {} of {} cannot be replaced, as there is a truncation or a purge in it or after it. Load the "
         "corrections under a new load id, after leaving it out with `lakeload replay` if need be",
         load.load_id, name_.ToString());
  }
  return replacement;
}

}  // namespace lakeload
