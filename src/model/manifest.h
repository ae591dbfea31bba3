#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "model/changes.h"
#include "model/fold_rule.h"
#include "model/options.h"
#include "model/version_purge.h"

// What a ledger records of a load. docs/formats.md describes the stored form.
namespace lakeload {

// How changes become rows. Columns are named as the table spells them.
struct WriteRule {
  Mode mode = Mode::kAppend;
  Names key;
  Names order_by;
  bool purges_absent_keys = false;
  std::string load_id_column;  // Holds the id of the load that wrote the row, and is left out when rows are compared.
  std::string landing_table;   // SCHEMA.NAME of a table that keeps every change, and that the write reads.
  std::optional<FoldRule> fold;
  // These are for setting the table up. No ledger has them.
  std::optional<Names> cluster_by;
  Names partition_by;
  bool deletion_vectors = false;

  // Whether the table's live rows afterwards are just those of the load.
  bool replaces_table() const { return mode == Mode::kOverwrite || purges_absent_keys; }
  bool merges() const { return mode == Mode::kUpsert || mode == Mode::kHistory; }
  // The like rule under which a load with no rows takes none away.
  WriteRule ForNoRows() const;
  bool Identifies(const std::string& column) const {
    return std::ranges::contains(key, column) || std::ranges::contains(order_by, column);
  }
  // Whether a new value in the column makes a new version.
  bool Tracks(const std::string& column) const {
    if (std::ranges::contains(fold->untracked, column)) return false;
    return fold->tracked.empty() ? !Identifies(column) && column != load_id_column
                                 : std::ranges::contains(fold->tracked, column);
  }
};

// The defaults that a load leaves for the table's later runs.
struct TableMemory {
  Mode mode = Mode::kAppend;
  Names key;
  Names order_by;
  bool key_is_from_source = false;
  std::string load_id_column;
  ChangeOptions changes;
  std::string ordering;  // The kind of the source's positions, if those order the table.
  int64_t epoch = 0;     // Counts the times that they have started afresh.
  bool hides_unseen_deletes = false;
  Names supplied_columns;  // All that loads have supplied, as against the table's own.

  bool operator==(const TableMemory&) const = default;
};

// How to read a file that another tool wrote, where it lies.
struct Placement {
  int64_t modified_ms = 0;
  std::string layout;                                 // The same for files whose own schemas are.
  Names stored_names;                                 // The file's names for the first columns.
  std::vector<std::optional<std::string>> constants;  // The text of the values of the other columns.
};

// An immutable Parquet file of changes.
struct StagedFile {
  std::string path;  // As the destination that staged it knows it.
  int64_t rows = 0;
  int64_t bytes = 0;
  Names columns;
  std::string statistics;  // In Delta's JSON form; empty for a file that is read in place.
  std::optional<Placement> in_place;
};

struct InputRecord {
  std::string identity;
  std::string digest;

  auto operator<=>(const InputRecord&) const = default;
};

// What the audit says of a load besides its outcome. Applying the load needs none of it.
struct LoadContext {
  std::string pipeline;
  std::string audit_schema;  // Empty if the load is not to be audited.
  int64_t started_at_ms = 0;
  int64_t filtered = 0;  // These two were read, but are not among the load's rows.
  int64_t rejected = 0;
  Names added_columns;  // Each with its type.
  bool has_expectations = false;
  std::string note;
};

// The options that a replay puts in the place of those that loads had. Columns are named as the table spells them.
struct Corrections {
  std::optional<Mode> mode;
  std::optional<Names> key;
  std::optional<Names> order_by;
  std::optional<Deletes> deletes;
  Names tracked;
  Names untracked;

  bool operator==(const Corrections&) const = default;
};

// Has the loads from one on applied again, to the table as it was before them. Loads are named by their numbers.
struct Replay {
  int64_t from = 0;
  std::vector<int64_t> left_out;
  Corrections corrections;

  bool operator==(const Replay&) const = default;
};

// One load of one table, with all that is needed to apply it.
struct Manifest {
  int64_t number = 0;  // Its place in the ledger, from 1.
  std::string table_id;
  std::optional<int64_t> table_version;  // Whose columns it was planned for, where that is known.
  std::string attempt;                   // Unique to the run that sealed it.
  std::string load_id;
  bool load_id_is_explicit = false;
  bool load_id_was_known = false;  // An earlier load had it too.
  int64_t sealed_at_ms = 0;
  WriteRule rule;
  TableMemory memory;
  SchemaPtr columns;              // Every column that the load supplies; those that the table lacks are added.
  std::vector<StagedFile> files;  // In arrival order.
  int64_t rows = 0;
  std::vector<InputRecord> inputs;
  std::optional<Checkpoint> checkpoint;
  int64_t replaces = 0;  // The number of the load that this one is swapped in for, if any.
  FoldState fold_state;
  std::optional<VersionPurge> purge;
  LoadContext context;
  std::optional<Replay> replay;  // Then it has no rows of its own, and its fold state is that after the last load.

  bool rebuilds() const { return replaces != 0 || replay.has_value(); }
  // Whether it may change keys that it does not have.
  bool sweeps() const { return rule.purges_absent_keys || fold_state.truncates; }
  // A stale change leaves its row's version as it was, so a purge must then pass over the load's keys.
  bool purge_spares_keys() const { return !rule.order_by.empty() && !files.empty(); }
  // Hidden changes that were sealed before this have expired.
  int64_t hidden_since_ms() const {
    return rule.fold->tombstone_seconds > 0 ? sealed_at_ms - rule.fold->tombstone_seconds * 1000 : 0;
  }
};

// The load's columns, and those of kOpColumn and kUnchangedColumn that any of its files has.
arrow::FieldVector StagedFields(const Manifest& load);
// Of a load that folds: the columns that it takes from changes, and those of its hidden changes.
arrow::FieldVector ValueFields(const Manifest& load);
arrow::FieldVector HiddenFields(const Manifest& load);
// The columns that tell whether a row is live after `load`; with none, every row is. Where it knows of none they are
// those of `neighbour`, since a Singer table's loads know of them only when they delete.
MetaColumns Liveness(const Manifest& load, const Manifest& neighbour);
// Without those that the table lacks.
MetaColumns Within(MetaColumns columns, const Names& table);

// How a sealed load ended.
struct Outcome {
  bool abandoned = false;
  Counts counts;
  std::optional<int64_t> version;  // The table's version that the load, or its abandonment, made, if that is known.
  int64_t finished_at_ms = 0;      // The ledger sets it. Zero if it is not known.
};

// What a destination needs in order to swap a load's rows, or to replay loads.
struct Replacement {
  Manifest old_load;  // For a replay, the one that it starts from.
  // Every load that has landed since the earliest that is to be undone, which comes first, and how that one ended.
  std::vector<Manifest> landed;
  Outcome first_outcome;
  // The table is rebuilt from its rows before those, by applying these in order, each with the rule and the fold state
  // that it now has. A load that replaces another is among them. A replay is not, and only its first may overwrite.
  std::vector<Manifest> loads;
  bool is_replay = false;

  // Whether the table's rows before are of no use.
  bool starts_empty() const { return is_replay && loads.front().rule.mode == Mode::kOverwrite; }
  // Stands for all the loads that hide changes, under the number of `load`. Nothing if none does.
  std::optional<Manifest> HidingAs(const Manifest& load) const;
  [[noreturn]] void Refuse(const std::string& table, std::string_view why) const;
};

// Of a table's live rows, how many a load would take away.
struct RowLoss {
  int64_t live = 0;
  int64_t lost = 0;
};

}  // namespace lakeload
