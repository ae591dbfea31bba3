#include "destination/lake/records.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "columnar/arrays.h"
#include "delta/checkpoint.h"
#include "delta/commit.h"
#include "delta/features.h"
#include "destination/lake/compaction.h"
#include "destination/lake/table_edit.h"
#include "destination/lake/table_setup.h"

namespace lakeload {
namespace {

constexpr size_t kFilesBeforeCompaction = 100;

void RequireRecordColumns(const delta::Log& log, const Records& records) {
  const std::string name = records.table.ToString();
  delta::CheckWritable(log.latest().value(), name, delta::Change::kAppend, *records.rows->schema());
  const delta::DataFiles data(log, log.latest()->metadata);
  for (const FieldPtr& field : records.rows->schema()->fields()) {
    const FieldPtr stored = data.schema()->GetFieldByName(field->name());
    if (data.layout().is_plain() && stored && stored->type()->Equals(*field->type())) continue;
    Fail(ErrorKind::kRefused,
         "{} is not as lakeload makes it, with a column {} {} and no partitions or mapping. Move it", name,
         field->name(), TypeName(*field->type()));
  }
}

// Null if there is none. Notes in `reached` how far they take each series.
BatchPtr UnrecordedRows(const delta::Snapshot& table, const Records& records, std::map<std::string, int64_t>& reached) {
  if (records.marks.empty()) return records.rows;
  std::vector<int32_t> rows;
  for (int32_t row = 0; row < records.rows->num_rows(); ++row) {
    const auto& [series, number] = records.marks[row];
    if (!series.empty()) {
      const std::string app_id = "lakeload:records:" + series;
      if (table.TransactionVersion(app_id) >= number) continue;
      reached[app_id] = number;
    }
    rows.push_back(row);
  }
  return rows.empty() ? nullptr : TakeRows(*records.rows, rows);
}

// False after a conflict.
bool TryToAddRecords(delta::Log& log, const Records& records) {
  log.Refresh();
  if (!log.latest()) {
    delta::Commit(log, -1, NewTable(records.table.ToString(), *records.rows->schema(), {}));
    log.Refresh();
    if (!log.latest()) return false;
  }
  RequireRecordColumns(log, records);
  delta::Transaction transaction{.operation = "WRITE", .parameters = {{"mode", "Append"}}};
  const BatchPtr rows = UnrecordedRows(*log.latest(), records, transaction.app_versions);
  if (!rows) {
    // Their writer may have died before it made them durable.
    log.store().Sync(log.log_folder());
    return true;
  }
  const std::unique_ptr<Stager> files = NewDataFiles(log, {});
  files->Write(rows);
  for (const StagedFile& file : files->Finish()) transaction.added.push_back(delta::AddFile::For(file));
  files->SetKept(true);
  const std::optional<int64_t> version = delta::Commit(log, log.latest()->version, transaction);
  files->SetKept(version.has_value());
  if (version) delta::CheckpointIfDue(log, *version);
  return version.has_value();
}

}  // namespace

void AddRecords(delta::Log& log, const Records& records, int64_t memory_bytes) {
  const std::string name = records.table.ToString();
  Backoff backoff(40, std::chrono::milliseconds(10), std::chrono::seconds(1));
  while (!TryToAddRecords(log, records)) {
    if (!backoff.Wait()) Fail(ErrorKind::kRetry, "{}: other writers kept changing the table", name);
  }
  // Writing a checkpoint has refreshed the log, and may have found the table dropped.
  if (!log.latest() || log.latest()->files.size() < kFilesBeforeCompaction) return;
  try {
    UpkeepReport ignored;
    Compact(log, name, {}, {.memory_bytes = memory_bytes}, ignored);
  } catch (const Error& error) {
    Warn("{} is not compacted, which only costs time: {}", name, error.what());
  }
}

}  // namespace lakeload
