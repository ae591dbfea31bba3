#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/cost.h"
#include "base/progress.h"
#include "load/delete_cap.h"
#include "load/event_rows.h"
#include "load/fold_staging.h"
#include "load/moved_rows.h"
#include "load/pending_purge.h"
#include "load/rejected_rows.h"
#include "load/report.h"
#include "load/rerun.h"
#include "load/tracked_table.h"
#include "model/source.h"
#include "model/table_plan.h"

namespace lakeload {

// What was staged no longer suits the table, because another run got in first. Reading the input again would mend it.
class Overtaken : public Error {
 public:
  explicit Overtaken(const std::string& message) : Error(ErrorKind::kRetry, message) {}
};

// One table's part in a load: it stages the changes, then seals and applies them. A pipe's next load can follow.
class TableLoad : public TableSink {
 public:
  // Recovers the table first, except in a dry run. The references must outlive it.
  TableLoad(TrackedTable& table, const Options& options, LoadId id, const StreamHeader& stream, Progress& progress);

  bool Wants(Input* input) override;
  TypePtr SettledType(const std::string& column) override { return plan_.SettledType(column); }
  Layout Declare(const std::vector<SourceColumn>& columns, const std::string& where, bool for_deletes) override;
  void Write(const ChangeBatch& changes) override;
  bool TakeInPlace(std::vector<PlacedFile> files) override;
  void Truncate(const TruncateEvent& event) override;
  void Skip(int64_t changes) override { filtered_ += changes; }
  bool rejects_bad_rows() const override { return options_.table.on_error == OnError::kReject; }
  void Reject(const BadRow& row) override;
  int64_t rows() const override { return rows_ + rejected_.count(); }
  void Purge(const std::string& column, int64_t version) override;
  bool destroys_rows() const override { return !IsSkipped() && (plan_.rule().replaces_table() || purge_.is_asked()); }
  const WriteRule& rule() const override { return plan_.rule(); }
  const TableMemory& settings() const override { return plan_.memory(); }
  std::optional<std::string> Resume(const std::string& source) override;
  void Advance(std::string checkpoint) override { reached_ = std::move(checkpoint); }
  void Attach(std::shared_ptr<const PosixFile> content) override { attachment_ = std::move(content); }
  std::shared_ptr<arrow::io::RandomAccessFile> OpenAttachment() override;

  const Options& options() const { return options_; }
  TrackedTable& table() const { return table_; }
  const TablePlan& plan() const { return plan_; }

  Stager* stager() const { return stager_.get(); }

  // The earlier load with this one's id, when that is why it is skipped.
  const Manifest* same_load() const { return judge_->same_load(); }

  bool IsSkipped() const;

  // Whether committing now would change the table or its ledger.
  bool HasWork() const;
  // Whether the source has sent something other than rows that a commit would record.
  bool HasNews() const { return (truncates() || reached_ != resumed_from_) && HasWork(); }

  bool HasSomethingToReport() const { return filtered_ > 0 || HasWork(); }
  // Whether nothing may be committed before the end of input.
  bool WaitsForEnd() const {
    return plan_.rule().replaces_table() || (purge_.is_asked() && !plan_.rule().order_by.empty());
  }
  void EndInput() { purge_.EndInput(); }
  // Names the next load, of which nothing may have been written.
  void Rename(LoadId id) { id_ = std::move(id); }

  // Ends staging, and runs every check that could refuse the load.
  void Prepare();

  // Seals, applies and finishes the prepared load; in a dry run, only describes it.
  TableReport Commit(const std::optional<Checkpoint>& checkpoint);

  TableReport Report(LoadStatus status, std::string detail) const;
  TableReport ReportSkipped() const;

 private:
  static constexpr int64_t kRowsWrittenOut = 1000;

  void StartFolding();
  void WriteRows(const ChangeBatch& changes);
  ArrayPtr LoadIdColumn(int64_t rows) const;
  void Stage(const BatchPtr& rows);
  std::optional<std::string> StoredCheckpoint() const;
  bool truncates() const { return folding_ && folding_->truncates(); }
  void CheckAgainstTable();
  void Rejudge();
  Manifest MakeManifest(const std::optional<Checkpoint>& checkpoint) const;
  bool Seal(const std::optional<Checkpoint>& checkpoint);
  void StartNextLoad();

  // In table_load_rejects.cc.
  // Gives the other changes. `changes` must outlive them.
  ChangeBatch RejectRows(const ChangeBatch& changes, const RowFaults& faults);
  void CheckRejects() const;
  void WarnOfRejects() const;

  // In table_load_report.cc.
  // The changes that were read but not staged.
  Counts LeftOut() const;
  std::string DescribeWork() const;
  TableReport ReportPlan() const;
  void WarnOfOtherSources() const;

  TrackedTable& table_;
  const Options& options_;
  LoadId id_;
  std::string stream_name_;
  Progress& progress_;
  std::vector<Input*> offered_;
  bool inputs_are_one_;
  TablePlan plan_;
  std::optional<RerunJudge> judge_;
  std::map<Input*, bool> wanted_;
  std::vector<Input*> accepted_;
  std::string skip_reason_;  // The last file's.
  std::unique_ptr<Stager> stager_;
  std::vector<StagedFile> files_;
  int64_t rows_ = 0;
  int64_t filtered_ = 0;
  PendingPurge purge_;
  std::vector<BatchPtr> dry_rows_;  // A dry run's rows, while they are few.
  std::optional<FoldStaging> folding_;
  MovedRows moved_;
  std::optional<EventRows> event_rows_;
  DeleteCap delete_cap_;
  int64_t started_at_ms_ = NowMillis();
  Cost cost_;

  RejectedRows rejected_;
  std::string first_rejection_;  // In any load of this run.
  bool is_diffed_;

  // For a source that keeps a checkpoint with the table.
  std::string checkpoint_source_;
  std::optional<std::string> resumed_from_;
  std::optional<std::string> reached_;
  std::shared_ptr<const PosixFile> attachment_;
};

}  // namespace lakeload
