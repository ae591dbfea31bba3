#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "destination/databricks/catalog.h"
#include "destination/databricks/changes.h"
#include "destination/databricks/journal.h"
#include "destination/databricks/rebuild.h"
#include "model/destination.h"

namespace lakeload::databricks {

// Whether the load takes a statement that writes rows, besides any purge.
bool HasWrite(const Manifest& load);
inline bool UsesLanding(const Manifest& load) { return !load.rule.landing_table.empty() && load.rows > 0; }

// A table as it was last seen, and the places that its loads use: its home and its side tables. For one thread at a
// time.
class TableSite {
 public:
  // `catalog` must outlive it.
  TableSite(Catalog& catalog, const TableName& name)
      : catalog_(catalog), path_(catalog.PathOf(name)), name_(Join(path_, ".")) {}

  Catalog& catalog() const { return catalog_; }
  const Names& path() const { return path_; }
  const std::string& name() const { return name_; }

  void Refresh() { info_ = catalog_.Describe(path_); }
  // Nothing while the table does not exist.
  const std::optional<TableInfo>& info() const { return info_; }
  // Empty if it is not set.
  std::string Property(const char* name) const {
    return info_ ? MemberOr<std::string>(info_->properties, name, "") : "";
  }
  // An empty `home` is not recorded in the table.
  std::string CreateStatement(const arrow::Schema& schema, const WriteRule& rule, const std::string& home) const;
  // Looks again, and adds the columns that the load needs. Throws if the table is no longer the load's.
  void PrepareColumns(const Manifest& load);

  // Opens the table's home on first use, which may switch to statements with the rows written in.
  std::string Home();
  bool is_inline() const { return memory_ != nullptr; }
  // Holds the home, once that is open.
  Store& store() const { return memory_ ? *memory_ : catalog_.store(); }

  // These need the table to exist. What they return refers to their arguments and to this.
  std::string LedgerFolder() { return std::format("{}/{}", Home(), PercentEncode(info_->id)); }
  LedgerPlace PlaceOfLedger();
  // Leaves a file beside the ledger, which tells a ledger that was deleted from one that is new.
  void MarkLedgerUsed();
  Journal JournalOf(const Manifest& load) { return {catalog_, LedgerFolder(), load, name_}; }
  Rebuild RebuildFor(const Replacement& replacement) { return {catalog_, path_, LedgerFolder(), replacement}; }
  std::optional<Rebuild> RebuildIfAny(const std::optional<Replacement>& replacement) {
    return replacement.transform([&](const Replacement& swap) { return RebuildFor(swap); });
  }

  Names LandingPath(const Manifest& load) const { return catalog_.PathOf(TableName::Parse(load.rule.landing_table)); }
  // The landing table and that of hidden changes, if the load needs them.
  std::vector<std::pair<Names, arrow::FieldVector>> SideTables(const Manifest& load) const;
  // In its landing table if it has one, and otherwise in its files.
  Changes ChangesOf(const Manifest& load) const;

 private:
  Catalog& catalog_;
  const Names path_;
  const std::string name_;
  std::optional<TableInfo> info_;
  std::string open_home_;
  std::unique_ptr<Store> memory_;  // Takes the volume's place when none may be used.
};

}  // namespace lakeload::databricks
