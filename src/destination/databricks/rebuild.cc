#include "destination/databricks/rebuild.h"

#include "base/error.h"
#include "base/time_text.h"
#include "destination/databricks/in_place.h"
#include "destination/databricks/journal.h"
#include "destination/databricks/sql_text.h"
#include "destination/databricks/write_sql.h"

namespace lakeload::databricks {
namespace {

constexpr size_t kMaxReplayedLoads = 50;

bool LeavesRowsAlone(const std::string& operation) {
  static const Names operations = {"ADD COLUMNS",       "ADD CONSTRAINT",      "CHANGE COLUMN",    "CLUSTER BY",
                                   "COMPUTE STATS",     "DROP CONSTRAINT",     "OPTIMIZE",         "REORG",
                                   "SET TBLPROPERTIES", "UNSET TBLPROPERTIES", "UPGRADE PROTOCOL", "VACUUM END",
                                   "VACUUM START"};
  return std::ranges::contains(operations, operation);
}

Changes GuardedChanges(const Manifest& load, const std::string& fence) {
  return fence.empty() ? ChangesInFiles(load) : Guarded(ChangesInFiles(load), load.rows, fence);
}

}  // namespace

Rebuild::Rebuild(Catalog& catalog, const Names& path, const std::string& ledger_folder, const Replacement& replacement)
    : catalog_(catalog),
      path_(path),
      replacement_(replacement),
      load_(*std::ranges::max_element(replacement.loads, {}, &Manifest::number)) {
  const auto folds_apart = [&](const Manifest& step) {
    return step.rule.fold.has_value() != load_.rule.fold.has_value() ||
           (step.rule.fold && replacement.loads.size() > 1 && step.rule.replaces_table());
  };
  if (std::ranges::any_of(replacement.loads, folds_apart))
    Refuse("loads of changes cannot be applied again together with plain loads, overwrites or full refreshes");
  if (SwapsByLoadId()) return;
  if (replacement.loads.size() > kMaxReplayedLoads)
    Refuse(std::format("more than {} loads have followed it", kMaxReplayedLoads));
  for (const Manifest& step : replacement.loads) {
    // A dry run has staged nothing.
    if (&step == &load_) continue;
    if (const std::string changed = FirstChangedFile(catalog.tree(), step); !changed.empty())
      Refuse(std::format("{}, of load {}, has changed or is gone", changed, step.load_id));
  }
  base_table_ = std::format("{} VERSION AS OF {}", QuotePath(path), FindBaseVersion(ledger_folder));
  const Statement probe = catalog.warehouse().Try(std::format("SELECT * FROM {} LIMIT 1", base_table_));
  if (!probe.succeeded()) Refuse("the table can no longer be read as it was then: " + Excerpt(probe.message));
  base_columns_ = probe.columns;
}

void Rebuild::Refuse(const std::string& why) const {
  Fail(ErrorKind::kRefused,
       "load {} of {} cannot be replaced: {}. Load the corrections under a new load id, or rebuild the table with "
       "--full-refresh",
       load_.load_id, Join(path_, "."), why);
}

bool Rebuild::SwapsByLoadId() const {
  const std::string& column = load_.rule.load_id_column;
  const auto appends = [](const Manifest& load) { return load.rule.mode == Mode::kAppend; };
  return !column.empty() && !replacement_.landed[0].load_id_was_known &&
         replacement_.old_load.rule.load_id_column == column && appends(load_) &&
         std::ranges::all_of(replacement_.landed, appends);
}

// A warehouse cannot mark its commits, so ours are told from others' by when they were made.
int64_t Rebuild::FindBaseVersion(const std::string& ledger_folder) const {
  std::vector<Journal::Window> windows;
  windows.reserve(replacement_.landed.size() + 1);
  for (const Manifest& load : replacement_.landed)
    windows.push_back(Journal(catalog_, ledger_folder, load, "").ReadWindow());
  windows.push_back(Journal(catalog_, ledger_folder, load_, "").ReadWindow());
  const int first_tries = windows[0].tries;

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
      if (first.inserted + first.updated + first.purged > 0 && windows[0].tries == first_tries) break;
      return std::stoll(cell(commit, "version"));
    }
    // `lakeload check` sends a DELETE of no rows.
    const bool deletes_nothing =
        cell(commit, "operation") == "DELETE" && cell(commit, "operationMetrics").contains(R"("numDeletedRows":"0")");
    if (deletes_nothing || LeavesRowsAlone(cell(commit, "operation"))) continue;
    const auto ours = std::ranges::find_if(windows, [&](const Journal::Window& window) {
      return window.tries > 0 && at_ms > window.after_ms && at_ms <= window.until_ms;
    });
    if (ours == windows.end()) Refuse("another writer has changed rows since, in version " + cell(commit, "version"));
    --ours->tries;
  }
  Refuse("the table's history does not show where it began");
}

std::string Rebuild::BaseRows(const Names& columns) const {
  const std::string values = Listed(columns, [&](const std::string& name) {
    if (std::ranges::contains(base_columns_, name)) return QuoteName(name);
    for (const Manifest& step : replacement_.loads) {
      if (const FieldPtr field = step.columns->GetFieldByName(name))
        return std::format("CAST(NULL AS {}) AS {}", SqlType(*field->type()), QuoteName(name));
    }
    return "NULL AS " + QuoteName(name);
  });
  return std::format("(SELECT {} FROM {})", values, base_table_);
}

// A fold gives the same rows however its changes are cut into loads.
Rebuild::Combined Rebuild::Combine() const {
  Combined combined{load_};
  Manifest& all = combined.load;
  all.files.clear();
  all.rows = 0;
  arrow::FieldVector fields = load_.columns->fields();
  for (const Manifest& step : replacement_.loads) {
    if (&step == &load_) combined.first_part = PartsOf(all.files).size();
    std::ranges::copy(step.files, std::back_inserter(all.files));
    if (&step == &load_) combined.end_part = PartsOf(all.files).size();
    all.rows += step.rows;
    for (const FieldPtr& field : step.columns->fields()) {
      if (!FindField(fields, field->name())) fields.push_back(field);
    }
  }
  all.columns = arrow::schema(std::move(fields));
  return combined;
}

// With a null `step`, the rows after them all.
std::string Rebuild::RowsBefore(const Manifest* step, const Names& columns, const std::string& fence) const {
  std::string rows = BaseRows(columns);
  for (const Manifest& load : replacement_.loads) {
    if (&load == step) break;
    rows = RowsAfter(load, GuardedChanges(load, fence), rows, columns);
  }
  return rows;
}

std::string Rebuild::Sql(const Names& columns, const std::string& fence) const {
  if (!SwapsByLoadId())
    return std::format("INSERT OVERWRITE {}\n{}", QuotePath(path_), RowsBefore(nullptr, columns, fence));
  const std::string& column = load_.rule.load_id_column;
  return std::format("INSERT INTO {} REPLACE WHERE {} = {}\n{}", QuotePath(path_), QuoteName(column),
                     ReadLiteral(QuoteString(load_.load_id), *load_.columns->GetFieldByName(column)->type()),
                     RowsOf(load_, GuardedChanges(load_, fence), columns));
}

Counts Rebuild::Count(const Names& columns) const {
  Statement counted;
  if (!load_.rule.key.empty())
    counted = catalog_.warehouse().Run(CountsQuery(load_, ChangesInFiles(load_), RowsBefore(&load_, columns, "")),
                                       "count the rows of load " + load_.load_id);
  Counts counts = CountsOf(load_.rule, load_.rows, counted);
  counts.purged_is_known = false;
  return counts;
}

}  // namespace lakeload::databricks
