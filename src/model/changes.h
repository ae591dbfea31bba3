#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "model/types.h"

// What every source is reduced to.
namespace lakeload {

// Says where a row of a batch came from, such as "orders.csv, line 12". Called only when something is wrong.
using Origin = std::function<std::string(int64_t row)>;

// Changes to one table, in arrival order. The members after `origin` have one entry a row, or are null when the
// source has no such notion.
struct ChangeBatch {
  BatchPtr rows;  // In the layout that the sink gave for the stream's current schema.
  Origin origin;

  // The operation: true deletes the row's key, false upserts the row.
  std::shared_ptr<arrow::BooleanArray> deletes;
  bool deletes_have_values = false;  // Otherwise a row that is deleted softly keeps all those that it had.
  // The source's own order within a key, as text that sorts. --order-by columns outrank it.
  ArrayPtr positions;
  ArrayPtr commit_times;  // Timestamps, some of which may be NULL.
  // A boolean column for each column of `rows`, by name, that can hold "keep the previous value". It is NULL there.
  BatchPtr unchanged;
  // Key columns. Where they are not all NULL, the row's key has changed, and its previous values are the old key's.
  BatchPtr former_keys;
  // Gives a row as the input had it, for one that turns out to be bad. Without this, its values stand for it.
  std::function<std::string(int64_t row)> raw;
};

// A row of the input that cannot land, through a fault of its own.
struct BadRow {
  std::string origin;              // Such as "orders.csv, line 12".
  std::string raw;                 // Its bytes in the input, or else its values as JSON.
  std::string reason;              // The error that it would fail a load with, which starts with the origin.
  std::optional<int64_t> version;  // What it has for its stream's version column, where that is known.
};

// The reason, as in a BadRow, of each row of a batch that is bad.
using RowFaults = std::map<int64_t, std::string>;

// Keeps the row's first fault. With nowhere to keep it, throws it.
void NoteFault(RowFaults* faults, int64_t row, std::string reason);

// The source's table was emptied.
struct TruncateEvent {
  std::string position;  // As in a ChangeBatch; empty if the source has none.
  std::optional<int64_t> commit_micros;
  std::string where;
};

// A point to resume from, which covers every change sent before it. Only the source that it names may be given it.
struct Checkpoint {
  std::string source;
  std::string value;
};

// Every change that is read ends in exactly one of the five counts after `read`.
struct Counts {
  int64_t read = 0;
  int64_t inserted = 0;
  int64_t updated = 0;
  int64_t deleted = 0;
  int64_t skipped = 0;  // Duplicate or stale.
  int64_t rejected = 0;
  int64_t purged = 0;  // Rows removed with no change to ask for it, as by an overwrite.

  bool purged_is_known = true;  // A warehouse does not say how many rows an overwrite removed.

  bool Balances() const { return read == inserted + updated + deleted + skipped + rejected; }
  Counts& operator+=(const Counts& other);

  // Such as "5 read, 2 inserted, 3 skipped".
  std::string ToString() const;
  Json ToJson() const;
  static Counts FromJson(const Json& json);
};

}  // namespace lakeload
