#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "source/capture/database.h"

// What the triggers of one source table write to, in each database's SQL. docs/triggers.md has the stored forms.
namespace lakeload::trigger {

// By name, text that differs once a column's recorded values can no longer be trusted. It is empty for the gap that a
// dropped column leaves.
using ColumnSignatures = std::map<std::string, std::string>;

struct Partition {
  std::string trigger_version;
  std::string file;

  bool operator==(const Partition&) const = default;
};
using Partitions = std::map<std::string, Partition>;  // By id.

struct Installation {
  enum class State : uint8_t {
    kAbsent,
    kBroken,     // Changes may have been missed, so it is to be made anew.
    kForbidden,  // It is there, but this user lacks the grants.
    kOutdated,   // The table has gained columns, which can be added to it.
    kCurrent,
  };

  State state = State::kAbsent;
  ColumnSignatures columns;  // Those that are recorded.
  Partitions partitions;
  Names statements;  // They make it current.
  Names grants;      // What this user needs if another runs those.
  Names blind_spots;

  bool is_recording() const { return state == State::kOutdated || state == State::kCurrent; }
};

// What a recorded change is, as the letter that stands for it.
enum class Event : char {
  kInsert = 'I',
  kOldRow = 'O',  // Of an update, whose new row comes next.
  kNewRow = 'U',
  kDelete = 'D',
  kTruncate = 'T',
  kInTheWay = 'R',  // The row conflicted with a write, which may have replaced it.
  kLost = 'X',      // The trigger could not record the row.
};

// A snapshot, and the mark that stands for just those changes that it shows.
struct View {
  std::unique_ptr<capture::Snapshot> snapshot;
  std::string mark;
};

struct EventRange {
  std::string after;              // A mark.
  bool may_lack_columns = false;  // Columns have been added since.
};

class ChangeTable {
 public:
  virtual ~ChangeTable() = default;

  capture::Database& database() const { return database_; }
  const capture::SourceName& source() const { return source_; }
  // These two are quoted.
  std::string source_table() const { return Qualified(source_.name); }
  std::string subscribers() const { return Own("subscribers"); }

  // Throws for a table that triggers cannot follow.
  virtual Installation Inspect() = 0;
  // Whether any of its objects is there. The source table need not be.
  virtual bool Exists() = 0;
  // None if that table is not there.
  virtual Names SubscriberColumns() const = 0;
  // Drops whichever are.
  virtual Names Removal() const = 0;
  // Runs the statements that `plan` gives, which is asked once no other run can be doing the same.
  virtual void Alter(const std::function<Names()>& plan) = 0;
  // For the database's own client. The last statement has no semicolon.
  virtual std::string Script(const Names& statements) const = 0;

  // The mark is of no use after a dry run, which writes nothing.
  virtual View Begin(bool is_dry_run) = 0;
  bool HasChangesAfter(const std::string& mark);
  // A query of lakeload_minor, lakeload_op, lakeload_micros and these columns, in the order of writing. The first is
  // that order, as a multiple of two.
  virtual std::string Events(const Names& columns, const EventRange& range) const = 0;
  // Whether a row's changes can be recorded out of order, or its removal not at all.
  virtual bool may_misreport() const = 0;
  // If so, a condition that holds where two lists of values are not exactly alike.
  virtual std::string Differ(const Names& /*recorded*/, const Names& /*present*/) const { return "FALSE"; }
  // A condition on two values that an index can serve.
  virtual std::string EqualOrBothNull(const std::string& a, const std::string& b) const = 0;
  // A text that tells apart values which are equal but spelled differently. Empty where none is needed.
  virtual std::string Spelling(const std::string& /*value*/) const { return ""; }
  // Deletes the changes that every claim's mark covers.
  virtual void Purge() = 0;

  // Each name quoted, after `prefix`.
  Names Quoted(const Names& columns, std::string_view prefix = "") const;

 protected:
  ChangeTable(capture::Database& database, capture::SourceName source);

  // The name of one of its objects, which needs no quotes.
  std::string OwnName(std::string_view role) const { return std::format("{}_{}", stem_, role); }
  std::string Own(std::string_view role) const { return Qualified(OwnName(role)); }
  std::string changes() const { return Own("changes"); }

  // A condition on the change table.
  virtual std::string After(const std::string& mark) const = 0;

  std::string Text(const std::string& text) const { return database_.QuoteText(text); }
  // The first value of a query. Empty if there is none.
  std::string Value(const std::string& sql) const;
  // The first of each row.
  Names Values(const std::string& sql) const;
  // Runs the statements of `plan` between `open` and `close`, or else `undo`.
  void RunBetween(const std::string& open, const std::function<Names()>& plan, const std::string& close,
                  const std::string& undo) const;
  void CheckColumnName(const std::string& column) const;
  [[noreturn]] void Refuse(std::string_view why) const;

 private:
  std::string Qualified(const std::string& name) const;

  capture::Database& database_;
  capture::SourceName source_;
  std::string stem_;
};

// Throws if what the database has for the table is of a newer format.
std::unique_ptr<ChangeTable> ChangeTableOf(capture::Database& database, const capture::SourceName& source);

std::unique_ptr<ChangeTable> PostgresChangeTable(capture::Database& database, const capture::SourceName& source);
std::unique_ptr<ChangeTable> MysqlChangeTable(capture::Database& database, const capture::SourceName& source);
std::unique_ptr<ChangeTable> SqliteChangeTable(capture::Database& database, const capture::SourceName& source);

// For tidying up after a failure, which must not hide it.
void TryToRun(capture::Database& database, const std::string& sql);

}  // namespace lakeload::trigger
