#pragma once

#include <optional>
#include <string>

#include "delta/drafts.h"
#include "destination/lake/hidden_table.h"
#include "destination/lake/table_edit.h"

namespace lakeload {

// Works out all that one load does to a table's files and hidden changes: its own changes and purge, or those of each
// load that it applies again. What is written for it is deleted with it, unless a commit has named it.
class LoadEdit {
 public:
  // `data` has the load's columns too, and `before` are the table's files. The references must outlive it.
  LoadEdit(const delta::DataFiles& data, const std::string& hidden_folder, const Manifest& load,
           const std::optional<Replacement>& replacement, const delta::Files& before, TableEdit::Settings settings);

  TableEdit& edit() { return *edit_; }
  delta::Drafts& drafts() { return drafts_; }
  // Of the load's own changes; for a replay, of all that it has applied.
  const Counts& counts() const { return counts_; }

  // As HiddenTable::Commit.
  bool CommitHidden() { return !hidden_ || hidden_->Commit(); }

 private:
  Counts Apply(const Manifest& step);

  std::optional<Manifest> hiding_;
  std::optional<HiddenTable> hidden_;
  delta::Drafts drafts_;
  std::optional<TableEdit> edit_;
  Counts counts_;
};

// Those that are neither softly deleted nor closed versions, by these columns.
int64_t CountLiveRows(const delta::DataFiles& data, const delta::Files& files, const MetaColumns& liveness);

}  // namespace lakeload
