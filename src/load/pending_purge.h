#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "load/tracked_table.h"
#include "model/table_plan.h"

namespace lakeload {

// The purge of older versions that a stream may ask for. It waits for the end of input, and is part of the last load.
class PendingPurge {
 public:
  // `table` and `plan` must outlive it.
  PendingPurge(const TrackedTable& table, const TablePlan& plan, const StreamHeader& stream)
      : table_(table), plan_(plan), stream_name_(stream.name), version_column_(stream.version_column) {}

  // Serves TableSink::Purge.
  void Ask(const std::string& column, int64_t version);
  void NoteRows() { has_had_rows_ = true; }
  void EndInput() { input_has_ended_ = true; }
  // A purge that was due has landed with the load.
  void NoteLanded(const Counts& counts);

  bool is_asked() const { return purge_.has_value(); }
  bool is_due() const { return purge_ && input_has_ended_; }
  std::optional<VersionPurge> due() const { return input_has_ended_ ? purge_ : std::nullopt; }
  const std::string& version_column() const { return version_column_; }

  // Dates a purge that is due, or gives it up if it could take a current row. Throws if the input looks cut short.
  void Prepare(bool allows_empty);

  // These say what a purge would wrongly take if a bad row were set aside, and are empty if nothing. The first is for
  // the purge of the row's own version, which may come in a later run that goes on from a checkpoint past the row.
  std::string HarmOfVersion(std::optional<int64_t> version);
  std::string HarmOfDue() const { return is_due() ? HarmOf(*purge_) : ""; }

 private:
  std::string HarmOf(const VersionPurge& purge) const;
  PurgeOutlook OutlookOf(const VersionPurge& purge) const;

  const TrackedTable& table_;
  const TablePlan& plan_;
  std::string stream_name_;
  std::string version_column_;
  std::optional<VersionPurge> purge_;
  std::optional<int64_t> activated_version_;
  std::optional<int64_t> harmless_version_;  // Its purge has been found to take no row.
  PurgeOutlook outlook_;                     // Known only if no row came before the purge was asked for.
  bool has_had_rows_ = false;                // In any load of this run.
  bool input_has_ended_ = false;
  bool may_have_landed_stale_changes_ = false;
};

}  // namespace lakeload
