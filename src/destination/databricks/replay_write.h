#pragma once

#include <functional>
#include <optional>
#include <string>

#include "destination/databricks/catalog.h"
#include "destination/databricks/journal.h"
#include "destination/databricks/rebuild_base.h"

namespace lakeload::databricks {

// A replay applies its loads in turn to a scratch copy of the table's earlier version, and then overwrites the table
// from that. Each run has scratch tables of its own and sends no statement to them twice, so a stray one harms nothing.
class ReplayWrite {
 public:
  // The references must outlive it.
  ReplayWrite(Catalog& catalog, const Names& path, const std::string& ledger_folder, const Manifest& load,
              const Replacement& replacement);

  // `prepare_tables` gives the table and its hidden changes the columns that the loads need, and describes the first.
  Outcome Apply(const std::function<TableInfo()>& prepare_tables);
  // A comment, as the statements name tables that do not exist yet.
  std::string Explain() const;

 private:
  std::string Build(const TableInfo& table);
  std::string NewScratchTable(const TableInfo& like, const std::string& rows);
  Counts ApplyStep(const Manifest& step);
  Counts Fold(const Manifest& step);
  void PublishHidden(const Names& path, const Names& columns);
  std::string WhileFenced() const;
  Statement SendOnce(const std::string& sql);

  Catalog& catalog_;
  const Names& path_;
  std::string name_;
  std::string ledger_folder_;
  const Manifest& load_;
  const Replacement& replacement_;
  Journal journal_;
  std::optional<RebuildBase> base_;
  std::string rows_;  // These two are quoted scratch tables.
  std::string hidden_;
  bool has_hidden_any_ = false;
};

// Throws unless the replay could be applied.
void CheckReplayable(Catalog& catalog, const Names& path, const TableInfo& table, const std::string& ledger_folder,
                     const Replacement& replacement);
Outcome AbandonReplay(Catalog& catalog, const Names& path, Journal& journal);

}  // namespace lakeload::databricks
