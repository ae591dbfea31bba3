#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "model/changes.h"
#include "model/options.h"

// What a ledger records of a load. docs/formats.md describes the stored form.
namespace lakeload {

// How changes become rows. Columns are named as the table spells them.
struct WriteRule {
  Mode mode = Mode::kAppend;
  Names key;
  Names order_by;
  bool purges_absent_keys = false;

  // Whether the table's rows afterwards are just those of the load.
  bool replaces_table() const { return mode == Mode::kOverwrite || purges_absent_keys; }
};

// The defaults that a load leaves for the table's later runs.
struct TableMemory {
  Mode mode = Mode::kAppend;
  Names key;
  Names order_by;
  bool key_is_from_source = false;

  bool operator==(const TableMemory&) const = default;
};

// An immutable Parquet file of changes.
struct StagedFile {
  std::string path;  // As the destination that staged it knows it.
  int64_t rows = 0;
  int64_t bytes = 0;
  Names columns;
  std::string statistics;  // In Delta's JSON form.
};

struct InputRecord {
  std::string identity;
  std::string digest;

  auto operator<=>(const InputRecord&) const = default;
};

// One load of one table, with all that is needed to apply it.
struct Manifest {
  int64_t number = 0;  // Its place in the ledger, from 1.
  std::string table_id;
  std::string attempt;  // Unique to the run that sealed it.
  std::string load_id;
  bool load_id_is_explicit = false;
  int64_t sealed_at_ms = 0;
  WriteRule rule;
  TableMemory memory;
  SchemaPtr columns;              // Every column that the load supplies; those that the table lacks are added.
  std::vector<StagedFile> files;  // In arrival order.
  int64_t rows = 0;
  std::vector<InputRecord> inputs;
  std::optional<Checkpoint> checkpoint;
  int64_t replaces = 0;  // The number of the load that this one is swapped in for, if any.
};

// How a sealed load ended.
struct Outcome {
  bool abandoned = false;
  Counts counts;
  int64_t version = 0;  // The table's version that the load, or its abandonment, made.
};

// What a destination needs in order to swap a load's rows.
struct Replacement {
  Manifest old_load;
  // The table is rebuilt from its rows at this version, by applying `loads` in order. The new load is among them.
  int64_t base_version = 0;
  std::vector<Manifest> loads;
};

}  // namespace lakeload
