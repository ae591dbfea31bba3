#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "model/source.h"
#include "source/capture/target.h"

namespace lakeload::capture {

// Changes in a relation's own columns and types. The members after `rows` are as in a ChangeBatch, and may be empty.
struct Captured {
  BatchPtr rows;                                 // Perhaps with the column of BadValues.
  std::shared_ptr<arrow::BooleanArray> deletes;  // A delete needs only its key.
  std::vector<Position> positions;               // One a row, or one for all.
  ArrayPtr commit_times;
  BatchPtr unchanged;  // By the relation's names.
  // In the columns of `rows`. Where a row has a new key and unchanged values, this has the old key; elsewhere NULLs.
  BatchPtr former_rows;
};

// Throws an error worth retrying unless the checkpoint of the table called `name` is still `stored`.
void ResumeFrom(TableSink& table, const std::string& source, const std::optional<Bookmark>& stored,
                const std::string& name);

// A target in one load. It takes changes through the target's maps, and converts them exactly to the table's types.
class Feed {
 public:
  // Opens the table. Throws an error worth retrying if its checkpoint has moved since the target looked.
  Feed(LoadSink& sink, Target target);

  const Target& target() const { return target_; }
  TableSink& table() const { return *table_; }
  // False if the table has had this load id, or the maps drop the stream. The calls below then do nothing.
  bool is_wanted() const { return is_wanted_; }

  // Takes columns that are ready to be read. See DeclareTo.
  void Declare(const Relation& relation);
  // Which of the declared columns it takes as text.
  const std::vector<bool>& as_text() const { return as_text_; }
  // The declared relation, or one with the same columns, as it must be read for this table.
  Relation AsRead(Relation relation) const;
  // Of the declared columns, those that the table's key is made from. None for an append.
  const std::vector<size_t>& key() const { return key_; }

  void Write(const Captured& changes);
  void Truncate(Position position, std::optional<int64_t> commit_micros);
  // As the table stores it.
  std::string TextOf(Position position) const;
  // Covers what has been written so far.
  void Advance(const Bookmark& bookmark);

 private:
  ArrayPtr PositionsOf(const Captured& changes) const;
  Origin OriginOf(const BatchPtr& rows) const;
  bool IsNeeded(const Captured& changes, size_t column, int64_t row) const;
  RowFaults NotedFaults(const Captured& changes, const Origin& origin) const;
  ArrayPtr Convert(const Captured& changes, const ArrayPtr& values, int column, const Origin& origin,
                   RowFaults& faults) const;

  Target target_;
  std::unique_ptr<LoadSink> maps_;
  TableSink* table_ = nullptr;
  bool is_wanted_ = false;
  std::string relation_name_;
  Layout layout_;
  std::vector<bool> as_text_;
  std::vector<size_t> key_;
};

using Feeds = std::deque<Feed>;

Feeds OpenFeeds(LoadSink& sink, const std::vector<Target>& targets);
bool AnyIsWanted(const Feeds& feeds);

// Settles for each feed which columns are read as text, because its table has them so, refuses those that have no table
// type, and declares the result. Gives that of the last wanted feed. To be called again when the columns change.
Relation DeclareTo(Feeds& feeds, Relation relation);

// Feeds that take the same columns as text. Text cannot be turned back into every type, so others need their own read.
struct FeedGroup {
  Relation relation;
  std::vector<Feed*> feeds;
};

// Groups the wanted feeds, to which `relation` has been declared.
std::vector<FeedGroup> GroupByRead(Feeds& feeds, const Relation& relation);

// Reads all of a relation, which has been declared, into feeds that start afresh, and leaves them with the floor and
// the detail of `bookmark`.
void CopySnapshot(Snapshot& snapshot, const Relation& relation, Feeds& feeds, const Bookmark& bookmark, LoadSink& sink);

}  // namespace lakeload::capture
