#pragma once

#include <memory>
#include <optional>
#include <string>

#include "delta/data_files.h"
#include "model/destination.h"

namespace lakeload {

inline std::string HiddenFolderIn(const LedgerPlace& ledger) { return ledger.folder + "/hidden"; }

// A table's hidden changes: a Delta table of its own, in the folder of the table's ledger. Its columns have the
// names that the table's are stored by.
class HiddenTable {
 public:
  // Reads it for one try at applying `load`. The references must outlive it.
  HiddenTable(const delta::DataFiles& table, const std::string& folder, const Manifest& load);
  HiddenTable(const HiddenTable&) = delete;

  // With what has been added here, but without what an earlier try at the load has. Paths are from the table's folder.
  delta::Files files() const;
  // Its files are added when it is finished.
  std::unique_ptr<Stager> NewFiles() const;
  void Add(std::unique_ptr<Stager> written);

  // Takes these files of an earlier version for what earlier loads have hidden.
  void ReadFrom(delta::Files earlier) { earlier_ = std::move(earlier); }
  // Adds again the rows of those files of an earlier version that have gone since, unless they have expired.
  void BringBack(delta::Files earlier);
  void DropAdded();

  // Must succeed before the table's own commit. False if another run has committed meanwhile.
  bool Commit();

 private:
  void CarryOver(const delta::Files& files);
  void JoinSmallFiles();
  arrow::FieldVector KnownColumns() const;
  SchemaPtr Columns() const;
  bool ChangesTypes() const;

  const delta::FileLayout& layout_;
  const Manifest& load_;
  std::string prefix_;
  delta::Log log_;
  int64_t undone_after_ = 0;  // These two bound the numbers of the loads that a restore has undone.
  int64_t undone_through_ = 0;
  delta::Files kept_;
  std::optional<delta::Files> earlier_;
  delta::Files removed_;
  delta::Files added_;
  std::vector<std::unique_ptr<Stager>> written_;
  delta::Files carried_;  // New files with what earlier loads have hidden.
  std::vector<std::unique_ptr<Stager>> carriers_;
};

// The files that a load found in the log of hidden changes, with the tombstones that have expired since. Nothing if
// the log no longer reaches back so far.
std::optional<delta::Files> HiddenFilesBefore(const delta::Log& hidden, const Manifest& load);
// Hidden changes as they are written, from the load's HiddenFields.
BatchPtr AsHidden(const arrow::RecordBatch& rows, const delta::FileLayout& layout);
// Whether no load that may yet be tried again has a row in this file of hidden changes. Such a load would take the
// whole file for its own.
bool IsSettledHiddenFile(const delta::Snapshot& hidden, const delta::AddFile& file);
// The hidden changes that were sealed at this time or later.
BatchPtr HiddenRowsSince(const arrow::RecordBatch& rows, int64_t since_ms);

}  // namespace lakeload
