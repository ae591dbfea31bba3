// The rule of an upsert with deletes or unchanged values, for one key.

#include "destination/lake/fold_group.h"

namespace lakeload {

void FoldUpsert(FoldGroup& group, FoldGroup::Events& events) {
  using Event = FoldGroup::Event;
  const WriteRule& rule = group.load().rule;
  group.Arrange(events);
  const Event& newest = events.back();
  const Event* stored = nullptr;
  int64_t staged = 0;
  int64_t copies = 0;
  bool has_tombstone = false;
  bool has_image = false;
  for (const Event& event : events) {
    if (event.place == Place::kStored) stored = &event;
    copies += event.place == Place::kStored ? 1 : 0;
    staged += event.place == Place::kStaged ? 1 : 0;
    has_tombstone |= event.place == Place::kHidden && event.position == newest.position;
    has_image |= group.HasImage(event);
  }

  const bool is_new = newest.place == Place::kStaged;
  const bool is_truncated = !group.truncations().empty() && newest.position < group.truncations().back().position;
  const bool is_swept = !newest.deletes && (is_truncated || (rule.purges_absent_keys && staged == 0));
  Event after = newest;
  if (is_swept) {
    after.deletes = true;
    after.time = is_truncated ? group.truncations().back().time : group.purge_time();
  }
  const bool has_row =
      !after.deletes || (rule.fold->is_soft() && (has_image || !group.load().memory.hides_unseen_deletes));
  const bool differs = stored == nullptr || copies > 1 || !group.AreAlike(after, *stored);
  const bool changes = has_row ? (is_new || is_swept) && differs : stored != nullptr;
  const bool hides = is_new && newest.deletes && !has_row && rule.fold->has_hidden && !has_tombstone;

  if (hides) group.Hide(newest);
  if (changes && has_row) group.Show(after, stored, after.deletes, after.deletes ? after.time : -1);
  for (const Event& event : events) {
    if (changes && event.place == Place::kStored) group.Remove(event);
  }

  Counts& counts = group.counts();
  const bool was_live = stored != nullptr && !stored->deletes;
  if (was_live && after.deletes) group.NoteLostRow();
  const bool counts_newest = is_new && !is_swept && (changes || hides);
  if (counts_newest) ++(newest.deletes ? counts.deleted : was_live ? counts.updated : counts.inserted);
  counts.skipped += staged - (counts_newest ? 1 : 0);
  if (changes && stored != nullptr) counts.purged += copies - (is_swept && was_live ? 0 : 1);
}

}  // namespace lakeload
