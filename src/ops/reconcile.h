#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>

#include "load/report.h"
#include "ops/comparison.h"
#include "source/capture/job.h"

namespace lakeload::ops {

struct Reconciliation {
  enum class Status : uint8_t { kEqual, kDiffers, kRepaired, kSkipped, kFailed };

  TableName table;
  Status status = Status::kFailed;
  bool compared_rows = false;
  RowMatcher::Tally tally;
  // For each fault, an array of objects that give a key, or with none a row, as text.
  std::array<Json, kFaultCount> examples;
  std::optional<TableReport> repair;
  std::string note;  // Why a repair leaves differences.
  std::optional<Error> error;

  // A table that is not comparable is skipped, and any other error is a failure.
  void SetError(const std::exception_ptr& failure);
};

// Compares tables with their sources, and repairs them if that is asked for. Otherwise it writes nothing.
class Reconciler {
 public:
  using Reporter = std::function<void(const Reconciliation&)>;
  // Runs the job as `load` would.
  using CatchUp = std::function<void(LoadRunner&)>;

  // The references must outlive it. `report` is called once for each table.
  Reconciler(Destination& destination, ReconcileOptions asked, Progress& progress, Reporter report)
      : destination_(destination), asked_(asked), progress_(progress), report_(std::move(report)) {}

  // A failure is reported for the tables that it concerns, and does not stop the others.
  void ReconcileJob(const capture::Job& job, capture::Database& database, const CatchUp& catch_up);
  // The source must have every row of its tables.
  void ReconcileFiles(Source& source, const Options& options);

 private:
  void ReconcileSubject(const capture::Subject& subject, capture::Database& database, LoadRunner& runner,
                        const std::function<void()>& catch_up);
  void ReportAll(ComparingSink& sink);
  Reconciliation Conclude(Comparison& comparison);
  void Mend(Comparison& comparison, Reconciliation& found);

  Destination& destination_;
  ReconcileOptions asked_;
  Progress& progress_;
  Reporter report_;
};

}  // namespace lakeload::ops
