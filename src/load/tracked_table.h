#pragma once

#include <memory>
#include <optional>
#include <string>

#include "load/ledger.h"
#include "model/destination.h"

namespace lakeload {

// A table together with its ledger, and the steps of the load protocol that follow the seal.
class TrackedTable {
 public:
  TrackedTable(TableName name, std::unique_ptr<Table> table) : name_(std::move(name)), table_(std::move(table)) {}

  const TableName& name() const { return name_; }
  Table& table() const { return *table_; }

  // As of the last look. Both are empty while the table does not exist.
  const std::optional<TableState>& state() const { return state_; }
  Ledger* ledger() const { return ledger_.get(); }
  std::optional<TableMemory> Remembered() const;

  // As the ledger's methods of the same names, but a table that does not exist has had no load.
  const Manifest* Pending() const { return ledger_ ? ledger_->Pending() : nullptr; }
  const Manifest* Latest() const { return ledger_ ? ledger_->Latest() : nullptr; }
  const Manifest* WithLoadId(const std::string& id) const { return ledger_ ? ledger_->WithLoadId(id) : nullptr; }
  const Manifest* FromPath(const std::string& path) const { return ledger_ ? ledger_->FromPath(path) : nullptr; }
  std::optional<std::string> CheckpointOf(const std::string& source) const {
    return ledger_ ? ledger_->CheckpointOf(source) : std::nullopt;
  }

  // Looks at the table and its ledger, and writes nothing. Throws if they contradict each other.
  void Look();

  // Looks, and finishes every load that is sealed but not done.
  void Recover();

  // Applies and finishes the load that this run has sealed. Throws if it was abandoned first. Any other failure leaves
  // it pending, and its message says what can be done then.
  Outcome Land();

  // Ends the pending load without its rows, or finishes it if they have landed.
  Outcome Abandon();

  // Of the table as it is, which may not exist or may lack columns that the purge names.
  PurgeOutlook Foresee(VersionPurge purge) const;

  // What applying this load, which need not be sealed yet, takes if it replaces another or is a replay.
  std::optional<Replacement> ReplacementFor(const Manifest& load) const;

 private:
  Outcome Complete();

  TableName name_;
  std::unique_ptr<Table> table_;
  std::optional<TableState> state_;
  std::unique_ptr<Ledger> ledger_;
};

}  // namespace lakeload
