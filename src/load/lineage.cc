#include "load/lineage.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/error.h"
#include "load/corrections.h"
#include "load/fold_staging.h"

namespace lakeload {
namespace {

int64_t FirstUndoneBy(Ledger& ledger, const Manifest& load) {
  return load.replay ? load.replay->from : PlaceOf(ledger, load);
}

FoldState HandedOn(const FoldState& state) {
  FoldState handed{.void_loads = state.void_loads};
  std::ranges::copy_if(state.truncations, std::back_inserter(handed.truncations),
                       [](const Truncation& truncation) { return !truncation.position.empty(); });
  return handed;
}

// For the load `number`, if none counts between `before`, which may be null, and it.
FoldState StateAfter(const Manifest* before, int64_t number) {
  FoldState state = before != nullptr ? HandedOn(before->fold_state) : FoldState();
  const int64_t first_void = before != nullptr ? before->number + 1 : 1;
  if (first_void < number) state.void_loads.emplace_back(first_void, number - 1);
  return state;
}

std::vector<Truncation> OwnTruncations(Ledger& ledger, const Manifest& load) {
  const FoldState& state = load.fold_state;
  if (state.brought || !state.truncates) return state.brought.value_or(std::vector<Truncation>());
  const Manifest* before = load.rule.mode == Mode::kOverwrite ? nullptr : ledger.LandedBefore(load.number);
  const std::vector<Truncation> handed = StateAfter(before, load.number).truncations;
  std::vector<Truncation> own = state.truncations;
  std::erase_if(own, [&](const Truncation& truncation) {
    return std::ranges::contains(handed, truncation.position, &Truncation::position);
  });
  return own;
}

bool EditsCheckpoint(const Manifest& load) {
  return !load.load_id_is_explicit && load.load_id.starts_with(kCheckpointEditPrefix);
}

// An overwrite that is now left out had made the loads after it forget the columns of those before.
void CarryColumnsOver(Manifest& step, const Names& supplied, const arrow::FieldVector& known) {
  arrow::FieldVector fields = step.columns->fields();
  std::set<std::string> names(step.memory.supplied_columns.begin(), step.memory.supplied_columns.end());
  for (const std::string& name : supplied) {
    const FieldPtr field = FindField(known, name);
    if (names.insert(name).second && step.rule.fold && field && !fields.empty() && !FindField(fields, name))
      fields.push_back(field);
  }
  step.memory.supplied_columns = {names.begin(), names.end()};
  step.columns = arrow::schema(std::move(fields));
}

std::string DescribeOrder(const TableMemory& memory) {
  const auto listed = [](const Names& names) { return names.empty() ? "none" : Join(names); };
  return std::format("key {} and order {}", listed(memory.key),
                     memory.ordering.empty() ? listed(memory.order_by) : memory.ordering);
}

}  // namespace

int64_t PlaceOf(Ledger& ledger, const Manifest& load) {
  const Manifest* first = &load;
  while (first->replaces != 0) first = &ledger.Read(first->replaces);
  return first->number;
}

Lineage::Lineage(Ledger& ledger, const Manifest& load) : ledger_(ledger), load_(load) {
  // Another replacement or replay on the way may reach back further.
  int64_t first = FirstUndoneBy(ledger, load);
  for (before_ = ledger.LandedBefore(load.number); before_ != nullptr && before_->number >= first;
       before_ = ledger.LandedBefore(before_->number)) {
    landed_.push_back(before_);
    first = std::min(first, FirstUndoneBy(ledger, *before_));
  }
  std::ranges::reverse(landed_);
  std::vector<const Manifest*> all = landed_;
  all.push_back(&load);
  for (const Manifest* each : all) {
    if (each->replay) {
      Take(*each->replay);
    } else if (!EditsCheckpoint(*each)) {
      owes_flag_ |= each->rule.fold && each->rule.fold->fills_flag;
      Manifest& step = steps_[PlaceOf(ledger, *each)] = *each;
      step.fold_state.brought = OwnTruncations(ledger, *each);
    }
  }
  AddEmptyStepIfNeeded();
  HandOn();
}

void Lineage::Take(const Replay& replay) {
  for (const int64_t left_out : replay.left_out) steps_.erase(PlaceOf(ledger_, ledger_.Read(left_out)));
  if (replay.corrections == Corrections()) return;
  correcting_.push_back(&replay);
  for (auto& [place, step] : std::ranges::subrange(steps_.lower_bound(replay.from), steps_.end()))
    CorrectBy(replay, step);
  owes_flag_ |= replay.corrections.deletes == Deletes::kSoft;
}

void Lineage::CorrectBy(const Replay& replay, Manifest& step) const {
  Correct(step, replay.corrections, /*from_first_load=*/ledger_.LandedBefore(replay.from) == nullptr);
}

// It bears the table's settings, and their corrections, where no load is left to.
void Lineage::AddEmptyStepIfNeeded() {
  const int64_t last_place = steps_.empty() ? 0 : steps_.rbegin()->first;
  const auto has_no_load = [&](const Replay* replay) { return replay->from > last_place; };
  if (!steps_.empty() && std::ranges::none_of(correcting_, has_no_load)) return;
  const Manifest& model = !steps_.empty() ? last() : before_ != nullptr ? *before_ : *landed_.front();
  Manifest step{.table_id = model.table_id,
                .load_id = model.load_id,
                .rule = model.rule.ForNoRows(),
                .memory = model.memory,
                .columns = model.columns};
  for (const Replay* replay : correcting_ | std::views::filter(has_no_load)) CorrectBy(*replay, step);
  steps_[load_.number] = std::move(step);
}

// By a replay, whether it was among that one's loads or came after.
bool Lineage::WasGivenItsOrder(int64_t place, const TableMemory& memory) const {
  return std::ranges::any_of(correcting_, [&](const Replay* replay) {
    const Corrections& given = replay->corrections;
    return replay->from <= place && (given.key || given.order_by) && given.key.value_or(memory.key) == memory.key &&
           given.order_by.value_or(memory.order_by) == memory.order_by;
  });
}

// Gives each step what it would have had from the steps before it.
void Lineage::HandOn() {
  FoldState state = StateAfter(before_, load_.number);
  Names supplied = before_ != nullptr ? before_->memory.supplied_columns : Names();
  arrow::FieldVector known = before_ != nullptr ? before_->columns->fields() : arrow::FieldVector();
  int64_t sealed_at_ms = 0;
  for (auto& [place, step] : steps_) {
    if (step.rule.mode == Mode::kOverwrite) {
      state = {.void_loads = {{0, load_.number - 1}}};
      supplied.clear();
      owes_flag_ = false;
    }
    CarryColumnsOver(step, supplied, known);
    supplied = step.memory.supplied_columns;
    for (const FieldPtr& field : step.columns->fields()) {
      if (!FindField(known, field->name())) known.push_back(field);
    }
    // Their hidden changes get one number, so only these times keep them in order.
    const int64_t own_ms = step.replaces != 0 ? ledger_.Read(place).sealed_at_ms : step.sealed_at_ms;
    step.sealed_at_ms = sealed_at_ms = std::max(sealed_at_ms + 1, own_ms);

    const FoldState own = std::exchange(step.fold_state, HandedOn(state));
    step.fold_state.purge_time = own.purge_time;
    if (step.rule.fold) {
      BringTruncations(step, own.brought.value_or(std::vector<Truncation>()));
      const bool has_flag = step.columns->GetFieldIndex(step.rule.fold->meta.flag()) >= 0;
      step.rule.fold->fills_flag = has_flag && std::exchange(owes_flag_, false);
    }
    state = step.fold_state;
  }
}

// A load goes on from rows that were made with its own key, order and deletes, unless a replay has said otherwise.
void Lineage::CheckContinuity(const Replacement& replacement, const std::string& table) const {
  const auto overwrites = [](const Manifest& load) { return load.rule.mode == Mode::kOverwrite; };
  // Without a replay, only the replacement has other settings than its place had: those that the table has now.
  const bool has_replay =
      load_.replay || std::ranges::any_of(landed_, [](const Manifest* load) { return load->replay.has_value(); });
  for (const Manifest* earlier = before_; const auto& [place, step] : steps_) {
    if (!has_replay && step.memory.key.empty() && !overwrites(step)) continue;
    const Manifest* const before = std::exchange(earlier, &step);
    if (before == nullptr || before->memory.key.empty()) continue;
    if (!has_replay && step.number != load_.number && before->number != load_.number) continue;
    const TableMemory& was = before->memory;
    const TableMemory& is = step.memory;
    const bool same_order = std::ranges::is_permutation(was.key, is.key) && was.order_by == is.order_by &&
                            (was.ordering.empty() || !is.ordering.empty());
    const bool same_deletes =
        was.mode == Mode::kHistory || !was.changes.deletes || was.changes.deletes == is.changes.deletes;
    const bool remembers_positions =
        was.mode == Mode::kHistory || !before->fold_state.truncations.empty() || was.hides_unseen_deletes ||
        (was.changes.deletes == Deletes::kHard && !(was.order_by.empty() && was.ordering.empty()));
    if (same_deletes && (same_order || (WasGivenItsOrder(place, is) && !remembers_positions))) continue;
    if (std::ranges::any_of(std::ranges::subrange(steps_.find(place), steps_.end()) | std::views::values, overwrites))
      continue;
    const auto describe = [&](const TableMemory& memory) {
      if (!same_order) return DescribeOrder(memory);
      return memory.changes.deletes ? kDeletesNames[std::to_underlying(*memory.changes.deletes)] + " deletes"
                                    : "no deletes";
    };
    const std::string why =
        std::format("load {} would have {}, but the rows before it have {}", step.load_id, describe(is), describe(was));
    if (!load_.replay) replacement.Refuse(table, why);
    Fail(ErrorKind::kRefused,
         "{} cannot be replayed from load {}: {}. Give the earlier {}, or replay from the table's first load or from "
         "an overwrite",
         table, replacement.old_load.load_id, why, same_order ? "--deletes" : "--key and --order-by");
  }
}

Replacement Lineage::Plan(const std::string& table) const {
  Replacement replacement{.old_load = ledger_.Read(load_.replay ? load_.replay->from : load_.replaces),
                          .first_outcome = ledger_.OutcomeOf(landed_.front()->number).value(),
                          .is_replay = load_.replay.has_value()};
  replacement.landed.reserve(landed_.size());
  for (const Manifest* load : landed_) replacement.landed.push_back(*load);
  for (const Manifest& step : steps_ | std::views::values) {
    if (load_.replay && step.rule.mode == Mode::kOverwrite) replacement.loads.clear();
    replacement.loads.push_back(step);
  }
  CheckContinuity(replacement, table);
  return replacement;
}

FoldState InheritedFoldState(Ledger& ledger, const Manifest& load) {
  if (load.rebuilds()) return HandedOn(Lineage(ledger, load).last().fold_state);
  if (load.rule.mode == Mode::kOverwrite) return {.void_loads = {{0, load.number - 1}}};
  return StateAfter(ledger.LandedBefore(load.number), load.number);
}

}  // namespace lakeload
