#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "model/options.h"

namespace lakeload {

// Folding puts a key's changes in order of position and takes each in turn, where a plain upsert only picks the last.
// Deletes, unchanged values and history need it. docs/changes.md gives the rules, which both destinations follow.

enum class Op : int8_t {
  kUpsert,
  kDelete,      // A softly deleted row keeps the values that it had.
  kDeletedRow,  // A delete that brings the row's values.
  kTruncate,    // Never staged.
};

// What a word of --op-column asks for, if it is an operation at all.
inline Op OpByInitial(std::string_view word) {
  const std::string_view initial = Trim(word).substr(0, 1);
  return EqualsIgnoringCase(initial, "d")   ? Op::kDelete
         : EqualsIgnoringCase(initial, "t") ? Op::kTruncate
                                            : Op::kUpsert;
}

inline constexpr std::string_view kReservedPrefix = "_lakeload_";
// Staged files have these two from the first change that needs them: an Op, and the UnchangedTag of each column that
// keeps its value. A column that a file lacks keeps its value too.
inline constexpr const char* kOpColumn = "_lakeload_op";
inline constexpr const char* kUnchangedColumn = "_lakeload_unchanged";
// Hidden changes have these two first: the number of the load that hid them, and when it was sealed.
inline constexpr const char* kLoadNumberColumn = "_lakeload_load";
inline constexpr const char* kSealedAtColumn = "_lakeload_sealed_ms";

inline bool HasMarks(const Names& columns) {
  return std::ranges::any_of(columns,
                             [](const std::string& name) { return name == kOpColumn || name == kUnchangedColumn; });
}

inline std::string UnchangedTag(std::string_view column) { return "<" + PercentEncode(column) + ">"; }

// The bookkeeping columns. Each is empty where the table has no need of it.
struct MetaColumns {
  std::string deleted;
  std::string deleted_at;
  std::string position;  // The source's own, which then is the rule's one order column.
  std::string valid_from;
  std::string valid_to;
  std::string current;

  // What holds the time of a staged change, and the boolean column.
  const std::string& time() const { return valid_from.empty() ? deleted_at : valid_from; }
  const std::string& flag() const { return valid_from.empty() ? deleted : current; }
  // Whether folding works out the column, rather than taking it from a change.
  bool IsDerived(const std::string& column) const {
    return column == deleted || column == deleted_at || column == valid_from || column == valid_to || column == current;
  }
};

inline constexpr std::pair<const char*, std::string MetaColumns::*> kMetaRoles[] = {
    {"deleted", &MetaColumns::deleted},   {"deleted_at", &MetaColumns::deleted_at},
    {"position", &MetaColumns::position}, {"valid_from", &MetaColumns::valid_from},
    {"valid_to", &MetaColumns::valid_to}, {"current", &MetaColumns::current}};

struct FoldRule {
  MetaColumns meta;
  Names tracked;  // None means all.
  Names untracked;
  // Tombstones, or the changes that a history does not show, are kept beside the table. They are only ever added, and
  // are committed before the table.
  bool has_hidden = false;
  int64_t tombstone_seconds = 0;
  bool fills_flag = false;  // The table's rows are yet to get a value in `meta.flag()`.
  // Where a replay has changed what dates a soft delete: the column that does, or else the time of those that were
  // staged with none. No ledger has these two.
  std::string delete_time_column;
  std::string delete_time;

  bool is_history() const { return !meta.valid_from.empty(); }
  bool is_soft() const { return !meta.deleted.empty() || !meta.deleted_at.empty(); }
};

// The source's table was emptied. Values are the text of those of the table's columns.
struct Truncation {
  Names position;           // Changes below it go.
  int64_t rows_before = 0;  // Takes its place where arrival is the order: so many of the load's rows came first.
  std::string time;         // Empty if the rule stores no time.
};

// What a fold must know of the table's loads so far, this one included. Each manifest hands it on to the next.
struct FoldState {
  std::vector<Truncation> truncations;  // From the lowest; an upsert keeps only the highest.
  // Ranges of the numbers of loads whose hidden changes do not count, as they were abandoned, replaced or overwritten.
  std::vector<std::pair<int64_t, int64_t>> void_loads;
  // The rest is not handed on.
  // The load's own truncations, even those that change nothing. Older manifests do not say.
  std::optional<std::vector<Truncation>> brought;
  bool truncates = false;  // One of them is new, and in force.
  std::string purge_time;  // When absent keys count as deleted; may be empty.

  bool IsVoid(int64_t load) const {
    return std::ranges::any_of(void_loads,
                               [load](const auto& range) { return load >= range.first && load <= range.second; });
  }
};

}  // namespace lakeload
