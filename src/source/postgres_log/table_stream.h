#pragma once

#include <optional>
#include <set>

#include "source/postgres_log/change_rows.h"
#include "source/postgres_log/logged_table.h"

namespace lakeload::postgres_log {

// The names of the declared columns that a feed's table merges by.
Names KeyOf(const capture::Feed& feed, const capture::Relation& declared);

// Passes one table the changes of the log that it lacks, in one load.
class TableStream {
 public:
  // Opens the table, which must have a mark, and outlive this. Its checkpoints will list `peers`.
  TableStream(LoadSink& sink, LoggedTable& table, Followers peers);

  LoggedTable& table() const { return table_; }
  // The columns of the key.
  const Names& key() const { return key_; }
  // Of the last checkpoint that was given to the table.
  Lsn floor() const { return floor_; }
  // Whether it has had changes since then.
  bool has_news() const { return has_news_; }

  // `transaction` is the one that the shape came with.
  void SetShape(const Shape& shape, Xid transaction);
  // Takes the shape of another table. A partition's rows come as its table's, but with an identity of its own.
  void NoteIfPartition(Oid oid, const Shape& shape, Xid transaction);
  void Add(const RowChange& change, const Stamp& stamp);
  void Truncate(const Stamp& stamp);
  // Writes what has been added.
  void Flush();
  // Says that all has been flushed that committed before `lsn`, and nothing else.
  void Advance(Lsn lsn);

 private:
  capture::Feed& feed() { return feeds_.front(); }
  bool Lacks(const Stamp& stamp) { return stamp.commit >= floor_ && feed().is_wanted(); }
  void TakeShape();
  bool MayHideKey(const RowChange& change) const;

  LoggedTable& table_;
  Followers peers_;
  capture::Feeds feeds_;  // Just one.
  Names key_;
  Lsn floor_;
  bool has_news_ = false;
  Shape shape_;
  std::optional<ChangeRows> rows_;    // For that shape, once it has had a change.
  bool logs_key_ = true;              // In that shape.
  std::vector<size_t> key_cells_;     // The same.
  std::set<Oid> keyless_partitions_;  // Those whose identity lacks the key.
};

}  // namespace lakeload::postgres_log
