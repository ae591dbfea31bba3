// The rule of a history, for one key. A stored version stands for its last change; its others are hidden.

#include "destination/lake/fold_group.h"

namespace lakeload {
namespace {

using Event = FoldGroup::Event;
using Events = FoldGroup::Events;

// The change that counts at one position, with what was known there before the load.
struct Step {
  Event event;
  const Event* stored = nullptr;  // The version whose last change was here.
  const Event* hidden = nullptr;
  const Event* opened = nullptr;  // The version whose first change was here. Its row goes on from here.
  int32_t shown_time = -1;        // No earlier than that of the step before.

  const Event* was() const { return stored != nullptr ? stored : hidden; }
};

// A version may have been closed by something that left no change: a purge, or another writer.
void AddUnexplainedEnds(FoldGroup& group, Events& events) {
  group.Arrange(events);
  Events ends;
  const Event* next = nullptr;
  for (const Event& event : events | std::views::reverse) {
    if (event.place == Place::kStaged) continue;
    const int32_t end = event.place == Place::kStored ? group.EndOf(event) : -1;
    if (end >= 0 && (next == nullptr || group.CompareTimes(next->time, end) > 0)) {
      ends.push_back({Place::kStored, std::max(event.position + '\0', group.PositionAt(end, event)), -1, end, true});
    }
    next = &event;
  }
  std::ranges::move(ends, std::back_inserter(events));
}

void GatherEvents(FoldGroup& group, Events& events) {
  const WriteRule& rule = group.load().rule;
  const auto is_staged = [](const Event& event) { return event.place == Place::kStaged; };
  const auto is_closed = [&](const Event& event) { return event.place == Place::kStored && group.EndOf(event) >= 0; };
  // Where arrival is the order, nothing can be late.
  if (rule.order_by.empty()) std::erase_if(events, is_closed);
  std::ranges::copy(group.truncations(), std::back_inserter(events));
  if (std::ranges::any_of(events, is_closed)) AddUnexplainedEnds(group, events);
  group.Arrange(events);
  if (!rule.purges_absent_keys || std::ranges::none_of(events, is_staged)) return;
  // A key that a full refresh has is back, even with the position that it had when it was purged.
  if (events.back().place == Place::kStored && events.back().row < 0) events.pop_back();
  if (rule.fold->meta.position.empty()) return;
  // A new epoch tells the source's past again.
  const Event last = events.back();
  group.counts().skipped += static_cast<int64_t>(
      std::erase_if(events, [&](const Event& event) { return is_staged(event) && event.row != last.row; }));
}

std::vector<Step> StepsOf(FoldGroup& group, const Events& events) {
  std::vector<Step> steps;
  for (const Event& event : events) {
    const Event* before = steps.empty() ? nullptr : &steps.back().event;
    const bool supersedes = before != nullptr && before->position == event.position &&
                            before->place != Place::kTruncation &&
                            (before->place != Place::kStored || event.place != Place::kStored);
    if (supersedes && before->place == Place::kStaged) ++group.counts().skipped;
    // A repeat may have been read at another time.
    const int32_t time = supersedes ? before->time : event.time;
    Step& step = supersedes ? steps.back() : steps.emplace_back();
    step.event = event;
    step.event.time = time;
    if (event.place == Place::kHidden) step.hidden = &event;
    if (event.place == Place::kStored && event.row >= 0) step.stored = &event;
  }
  for (Step* first = nullptr; Step& step : steps) {
    const bool was_hidden = step.hidden != nullptr && !step.hidden->deletes;
    if (first == nullptr && (was_hidden || step.stored != nullptr)) first = &step;
    if (step.stored != nullptr) std::exchange(first, nullptr)->opened = step.stored;
  }
  for (int32_t latest = -1; Step& step : steps) {
    if (group.CompareTimes(step.event.time, latest) > 0) latest = step.event.time;
    step.shown_time = latest;
  }
  return steps;
}

bool ContinuesVersion(const FoldGroup& group, const Event& before, const Event& event) {
  if (before.deletes || event.deletes) return false;
  // What was settled stays so, whatever is tracked now.
  if (before.place != Place::kStaged && event.place != Place::kStaged) return before.place == Place::kHidden;
  return group.TrackAlike(before, event);
}

void CountSteps(FoldGroup& group, std::span<const Step> steps) {
  Counts& counts = group.counts();
  const bool has_positions = !group.load().rule.order_by.empty();
  for (const Event* before = nullptr; const Step& step : steps) {
    const Event& event = step.event;
    const bool follows_version = before != nullptr && !before->deletes;
    if (event.place == Place::kStaged) {
      const Event* known = has_positions ? step.was() : follows_version ? before : nullptr;
      // A full refresh has taken away what closed the version.
      const bool reopens = &step == &steps.back() && step.stored != nullptr && group.EndOf(*step.stored) >= 0;
      const bool is_repeat =
          !reopens && (known != nullptr ? group.AreAlike(event, *known) : event.deletes && !has_positions);
      ++(is_repeat                                                  ? counts.skipped
         : event.deletes                                            ? counts.deleted
         : follows_version || (known != nullptr && !known->deletes) ? counts.updated
                                                                    : counts.inserted);
    }
    before = &event;
  }
}

// `steps` are a delete, or the changes of one version. `closer` is the step after them, if any.
void Settle(FoldGroup& group, std::span<const Step> steps, const Step* closer, bool is_absent) {
  const Step& last = steps.back();
  const Event* kept = nullptr;
  for (const Step& step : steps) {
    const bool is_unseen = step.event.row >= 0 && (step.event.deletes || steps.size() > 1);
    const bool is_hidden = step.hidden != nullptr && group.AreAlike(step.event, *step.hidden);
    if (is_unseen && !is_hidden && group.load().rule.fold->has_hidden) group.Hide(step.event);
    if (step.opened == nullptr) continue;
    if (kept != nullptr) group.Remove(*kept);
    kept = step.opened;
  }
  if (last.event.deletes) {
    if (kept != nullptr) group.Remove(*kept);
    return;
  }
  const int32_t start = steps.front().shown_time;
  int32_t end = closer != nullptr ? closer->shown_time : -1;
  if (closer == nullptr && is_absent)
    end = group.CompareTimes(group.purge_time(), last.shown_time) > 0 ? group.purge_time() : last.shown_time;
  if (kept != nullptr && group.AreAlike(last.event, *kept) && group.CompareTimes(start, kept->time) == 0 &&
      group.CompareTimes(end, group.EndOf(*kept)) == 0) {
    return;
  }
  const bool is_swept = closer != nullptr ? closer->event.place == Place::kTruncation : is_absent;
  if (kept != nullptr && is_swept && group.EndOf(*kept) < 0) ++group.counts().purged;
  if (kept != nullptr) group.Remove(*kept);
  group.Show(last.event, kept, /*flag=*/end < 0, start, end);
}

}  // namespace

void FoldHistory(FoldGroup& group, FoldGroup::Events& events) {
  const bool is_absent =
      group.load().rule.purges_absent_keys && !std::ranges::contains(events, Place::kStaged, &Event::place);
  GatherEvents(group, events);
  const std::vector<Step> steps = StepsOf(group, events);
  CountSteps(group, steps);
  const auto is_open = [&](const Event& event) {
    return event.place == Place::kStored && event.row >= 0 && group.EndOf(event) < 0;
  };
  if (std::ranges::any_of(events, is_open) && (is_absent || steps.back().event.deletes)) group.NoteLostRow();
  const auto continues = [&](const Step& a, const Step& b) { return ContinuesVersion(group, a.event, b.event); };
  for (const auto version : steps | std::views::chunk_by(continues))
    Settle(group, {version.begin(), version.end()}, version.end() != steps.end() ? &*version.end() : nullptr,
           is_absent);
}

}  // namespace lakeload
