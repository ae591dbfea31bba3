#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/manifest.h"
#include "model/names.h"
#include "model/types.h"

namespace lakeload {

class Store;

struct TableState {
  std::string id;  // A table that is dropped and made again has another.
  SchemaPtr schema;
  int64_t version = 0;
  int64_t last_applied = 0;  // The highest ledger number that the table itself knows of.
  bool made_by_lakeload = false;
  bool may_have_rows = false;
};

// Writes one load's changes as files, whose paths and physical form the destination chooses. The files are deleted
// with the stager unless it is told to keep them.
class Stager {
 public:
  virtual ~Stager() = default;
  virtual void Write(const BatchPtr& rows) = 0;

  // The memory that ReleaseMemory would free by writing early.
  virtual int64_t held_bytes() const = 0;
  virtual void ReleaseMemory() = 0;

  // The files are whole and durable once this returns.
  virtual std::vector<StagedFile> Finish() = 0;

  // Must be on whenever a manifest might name the files.
  virtual void SetKept(bool kept) = 0;
};

struct LedgerPlace {
  Store& store;
  std::string folder;
};

// A table, which need not exist. For one thread at a time; other processes may write it at any moment.
class Table {
 public:
  virtual ~Table() = default;

  // Looks at the table afresh. Nothing when it does not exist. The calls below act on what this last saw, or later.
  virtual std::optional<TableState> Refresh() = 0;

  // Throws, naming the feature in the way, unless a load with this rule and these columns could be applied.
  virtual void CheckWritable(const WriteRule& rule, const arrow::Schema& columns) = 0;

  // Throws unless the replacement could be applied.
  virtual void CheckReplaceable(const Replacement& replacement) = 0;

  // Makes the table, empty. Does nothing if another run has just made it.
  virtual void Create(const arrow::Schema& schema, const WriteRule& rule) = 0;

  // Where the existing table's ledger is kept.
  virtual LedgerPlace ledger_place() = 0;

  virtual std::unique_ptr<Stager> NewStager(const std::string& load_id, const WriteRule& rule) = 0;

  // Lands a sealed load in one commit. Harmless to repeat, even late: it then reports how the load ended before.
  virtual Outcome Apply(const Manifest& load, const std::optional<Replacement>& replacement) = 0;

  // Makes sure that a sealed load can no longer land. If it already has, reports that instead.
  virtual Outcome Abandon(const Manifest& load) = 0;

  // Passes on the rows of a version, the latest by default, until `take` returns false. The first batch may be empty,
  // and gives the columns even of an empty table.
  virtual void Scan(std::optional<int64_t> version, const std::function<bool(const BatchPtr&)>& take) = 0;

  virtual int64_t CountRows(std::optional<int64_t> version) = 0;
};

class Destination {
 public:
  virtual ~Destination() = default;
  // For messages; holds no secret.
  virtual std::string Describe() const = 0;
  virtual std::vector<TableName> ListTables() = 0;
  virtual std::unique_ptr<Table> OpenTable(const TableName& name) = 0;
};

}  // namespace lakeload
