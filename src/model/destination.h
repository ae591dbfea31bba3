#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <arrow/io/type_fwd.h>

#include "model/manifest.h"
#include "model/names.h"
#include "model/source.h"
#include "model/types.h"

namespace lakeload {

class FileTree;
class Store;
struct Upkeep;
struct UpkeepReport;

struct TableState {
  std::string id;  // A table that is dropped and made again has another.
  SchemaPtr schema;
  std::optional<int64_t> version;  // Unknown where finding it would cost a statement.
  int64_t last_applied = 0;        // The highest ledger number that the table itself knows of.
  bool made_by_lakeload = false;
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

  // The files are whole and durable once this returns. More may be written afterwards.
  virtual std::vector<StagedFile> Finish() = 0;

  // Must be on whenever a manifest might name the files.
  virtual void SetKept(bool kept) = 0;
};

struct LedgerPlace {
  Store& store;
  std::string folder;
  bool outlives_run = true;
  bool was_used = false;  // It is known to have had a load.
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
  virtual bool MayHaveRows() = 0;
  // The table must have the columns that the purge names.
  virtual PurgeOutlook Foresee(const VersionPurge& purge) = 0;
  // What a staged load would take away, without changing the table. `liveness` tells the rows that are live now. Of an
  // overwrite or a replacement that is the fall in their number. It may give any figure up to `harmless_share` of
  // them for a load that cannot take more.
  virtual RowLoss ForeseeLoss(const Manifest& draft, const std::optional<Replacement>& replacement,
                              const MetaColumns& liveness, double harmless_share) = 0;
  // Why these files cannot be read where they lie; empty if they can. `paths_are_new` says that no earlier load of
  // the table had any of them.
  virtual std::string ObstacleToReading(const std::vector<PlacedFile>& /*files*/, const WriteRule& /*rule*/,
                                        bool /*paths_are_new*/) {
    return "the destination cannot reach them";
  }
  // The SQL that a load would take, where there is any. `rows` are all its rows, or null when they are many or in
  // place.
  virtual Names Explain(const Manifest& /*draft*/, const std::optional<Replacement>& /*replacement*/,
                        const std::vector<BatchPtr>* /*rows*/) {
    return {};
  }

  // Makes the table, empty. Does nothing if another run has just made it.
  virtual void Create(const arrow::Schema& schema, const WriteRule& rule) = 0;

  // Where the existing table's ledger is kept.
  virtual LedgerPlace ledger_place() = 0;

  virtual std::unique_ptr<Stager> NewStager(const std::string& load_id, const WriteRule& rule) = 0;

  virtual std::shared_ptr<arrow::io::RandomAccessFile> OpenStaged(const StagedFile& file) = 0;
  // Passes on `columns`, which the table has, of at least the rows whose key is among `keys`.
  virtual void FindRows(const BatchPtr& keys, const SchemaPtr& columns,
                        const std::function<void(const BatchPtr&)>& take) = 0;
  // Passes on `columns`, which the table has, of all the rows of one version, however many, in batches of modest size.
  virtual void ReadColumns(const SchemaPtr& columns, const std::function<void(const BatchPtr&)>& take) = 0;
  // The last step before a load is sealed, which may still refuse it.
  virtual void BeforeSeal(const Manifest& /*load*/) {}
  // Lands a sealed load in one commit. Harmless to repeat, even late: it then reports how the load ended before.
  virtual Outcome Apply(const Manifest& load, const std::optional<Replacement>& replacement) = 0;

  // Makes sure that a sealed load can no longer land. If it already has, reports that instead.
  virtual Outcome Abandon(const Manifest& load) = 0;

  // Passes on the first rows of a version, the latest by default. The first batch may be empty, and gives the columns
  // even of an empty table.
  virtual void Scan(std::optional<int64_t> version, std::optional<int64_t> limit,
                    const std::function<void(const BatchPtr&)>& take) = 0;
  virtual int64_t CountRows(std::optional<int64_t> version) = 0;

  // Compacts the table and removes the files that nothing needs. It changes no row, and loads may run meanwhile.
  virtual void Maintain(const Upkeep& upkeep, UpkeepReport& report) = 0;
};

struct TableListing {
  TableName name;
  std::optional<int64_t> rows;  // These two where they are cheap to find.
  std::optional<int64_t> version;
};

struct Finding {
  enum class Level : uint8_t { kFine, kWarning, kProblem };

  Level level = Level::kFine;
  std::string text;
  Names remedy;  // Statements for an admin.
};

// Rows for a table that only lakeload writes and that has no ledger, such as the audit.
struct Records {
  TableName table;
  // The first column identifies a row, and the second is a time that is the same whenever that row is offered.
  BatchPtr rows;
  // For each row, or none. A row is there already if its series, unless that is empty, has reached its number. A
  // series is offered in order.
  std::vector<std::pair<std::string, int64_t>> marks;
};

// Its tables may be used side by side, each by one thread.
class Destination {
 public:
  virtual ~Destination() = default;
  // For messages; holds no secret.
  virtual std::string Describe() const = 0;
  // For tables that are given none.
  virtual std::string default_schema() const { return std::string(kDefaultSchema); }
  virtual bool speaks_sql() const { return false; }
  // How many tables are worth committing at once.
  virtual int commit_width() const { return 1; }
  // The tree that holds a source's files, if that is the destination's own storage. Otherwise null.
  virtual FileTree* TreeOf(const std::string& /*source*/) { return nullptr; }

  // Tries what loading these sources into these tables takes, and leaves things as it found them. A table with no
  // name stands for any new table of its schema.
  virtual std::vector<Finding> Check(const std::vector<TableName>& tables, const Names& sources) = 0;
  virtual std::vector<TableListing> ListTables() = 0;
  virtual std::unique_ptr<Table> OpenTable(const TableName& name) = 0;
  // Adds those of the rows that the table lacks, after making it if need be. Harmless to repeat.
  virtual void Record(const Records& records) = 0;
  // False once it has refused the credentials, or has been given up on for not answering.
  virtual bool is_reachable() const { return true; }
};

}  // namespace lakeload
