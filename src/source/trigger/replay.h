#pragma once

#include <vector>

#include "source/capture/feed.h"
#include "source/trigger/change_table.h"

namespace lakeload::trigger {

// Feeds that stand at one mark, and have one key.
struct Cohort {
  std::string mark;
  std::vector<size_t> key;  // Of the relation's columns. With none, an update is a delete and an insert.
  Names added_columns;      // Since the mark.
  std::vector<capture::Feed*> feeds;
};

// Writes the changes that the snapshot shows after the cohort's mark, with `reading` as their major position. The
// relation has been declared to the feeds. Returns whether the table was truncated.
bool Replay(const ChangeTable& changes, capture::Snapshot& snapshot, const capture::Relation& relation,
            const Cohort& cohort, uint64_t reading, LoadSink& sink);

}  // namespace lakeload::trigger
