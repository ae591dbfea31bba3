#include "destination/databricks/rebuild_base.h"

#include "base/time_text.h"
#include "destination/databricks/in_place.h"
#include "destination/databricks/journal.h"
#include "destination/databricks/sql_text.h"

namespace lakeload::databricks {
namespace {

bool LeavesRowsAlone(const std::string& operation, const std::string& metrics) {
  static const Names operations = {"ADD COLUMNS",       "ADD CONSTRAINT",      "CHANGE COLUMN",    "CLUSTER BY",
                                   "COMPUTE STATS",     "DROP CONSTRAINT",     "OPTIMIZE",         "REORG",
                                   "SET TBLPROPERTIES", "UNSET TBLPROPERTIES", "UPGRADE PROTOCOL", "VACUUM END",
                                   "VACUUM START"};
  const auto is_zero = [&](std::string_view name) { return metrics.contains(std::format(R"("{}":"0")", name)); };
  // `lakeload check` sends a DELETE of no rows, and a purge may be repeated.
  if (operation == "DELETE") return is_zero("numDeletedRows");
  if (operation == "UPDATE") return is_zero("numUpdatedRows");
  if (operation == "MERGE")
    return is_zero("numTargetRowsInserted") && is_zero("numTargetRowsUpdated") && is_zero("numTargetRowsDeleted");
  return std::ranges::contains(operations, operation);
}

}  // namespace

RebuildBase::RebuildBase(Catalog& catalog, const Names& path, std::string ledger_folder, const Manifest& load,
                         const Replacement& replacement)
    : catalog_(catalog), path_(path), ledger_folder_(std::move(ledger_folder)), load_(load), replacement_(replacement) {
  for (const Manifest& step : replacement.loads) {
    // A dry run has staged nothing.
    if (&step == &load) continue;
    if (const std::string changed = FirstChangedFile(catalog.tree(), step); !changed.empty()) {
      replacement.Refuse(Join(path, "."),
                         std::format("{}, of load {}, has changed or is gone, and a load's changes are kept only for "
                                     "`maintain --retain-changes`",
                                     changed, step.load_id));
    }
  }
  table_ = std::format("{} VERSION AS OF {}", QuotePath(path), FindVersion());
  if (!replacement.starts_empty()) columns_ = Read(std::format("SELECT * FROM {} LIMIT 1", table_)).columns;
}

Statement RebuildBase::Read(const std::string& sql) const {
  Statement read = catalog_.warehouse().Try(sql);
  if (read.succeeded()) return read;
  if (read.state != Statement::State::kFailed) catalog_.warehouse().FailFrom(read, "read " + Join(path_, "."));
  replacement_.Refuse(Join(path_, "."), "the table can no longer be read as it was then: " + Excerpt(read.message));
}

// A plain count would be answered from the log.
void RebuildBase::CheckWhole() const {
  if (!replacement_.starts_empty()) Read(std::format("SELECT count(*) FROM {} WHERE rand() < 0.5", table_));
}

// A warehouse cannot mark its commits, so ours are told from others' by when they were made.
int64_t RebuildBase::FindVersion() const {
  std::vector<Journal::Window> windows;
  windows.reserve(replacement_.landed.size() + 1);
  for (const Manifest& load : replacement_.landed)
    windows.push_back(Journal(catalog_, ledger_folder_, load, "").ReadWindow());
  windows.push_back(Journal(catalog_, ledger_folder_, load_, "").ReadWindow());
  bool has_seen_first = false;

  const Statement history =
      catalog_.warehouse().Run("DESCRIBE HISTORY " + QuotePath(path_), "read the history of " + Join(path_, "."));
  const auto cell = [&](const Statement::Row& row, const char* column) {
    return row.at(std::ranges::find(history.columns, column) - history.columns.begin()).value_or("");
  };
  // The newest commit comes first.
  for (const Statement::Row& commit : history.rows) {
    const int64_t at_ms = ParseDateTime(cell(commit, "timestamp")).value().micros / 1000;
    if (at_ms <= windows[0].after_ms) {
      const Counts& first = replacement_.first_outcome.counts;
      if (first.inserted + first.updated + first.purged > 0 && !has_seen_first) break;
      return std::stoll(cell(commit, "version"));
    }
    if (LeavesRowsAlone(cell(commit, "operation"), cell(commit, "operationMetrics"))) continue;
    const auto ours = std::ranges::find_if(windows, [&](const Journal::Window& window) {
      return window.tries > 0 && at_ms > window.after_ms && at_ms <= window.until_ms;
    });
    if (ours == windows.end())
      replacement_.Refuse(Join(path_, "."),
                          "another writer has changed rows since, in version " + cell(commit, "version"));
    --ours->tries;
    has_seen_first |= ours == windows.begin();
  }
  replacement_.Refuse(Join(path_, "."), "the table's history does not show where it began");
}

std::string RebuildBase::Rows(const Names& columns) const {
  arrow::FieldVector fields;
  for (const Manifest& step : replacement_.loads) std::ranges::copy(step.columns->fields(), std::back_inserter(fields));
  return RowsWithColumns(table_, columns_, columns, fields);
}

void CheckComputedColumns(const Names& path, const TableInfo& table, const Replacement& replacement,
                          const Manifest& step) {
  if (step.rows == 0) return;
  for (const std::string& name : table.computed) {
    const auto has_it = [&](const StagedFile& file) { return std::ranges::contains(file.columns, Lower(name), Lower); };
    // A dry run has staged nothing.
    if (step.files.empty() ? FindField(step.columns->fields(), name) != nullptr
                           : std::ranges::any_of(step.files, has_it))
      continue;
    replacement.Refuse(Join(path, "."),
                       std::format("load {} lacks the column {}, whose default or generated values would become NULL",
                                   step.load_id, name));
  }
}

std::string RowsWithColumns(const std::string& table, const Names& present, const Names& columns,
                            const arrow::FieldVector& fields) {
  const std::string values = Listed(columns, [&](const std::string& name) {
    if (std::ranges::contains(present, name)) return QuoteName(name);
    const FieldPtr field = FindField(fields, name);
    return (field ? std::format("CAST(NULL AS {})", SqlType(*field->type())) : "NULL") + " AS " + QuoteName(name);
  });
  return std::format("(SELECT {} FROM {})", values, table);
}

}  // namespace lakeload::databricks
