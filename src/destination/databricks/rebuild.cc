#include "destination/databricks/rebuild.h"

#include "destination/databricks/sql_text.h"
#include "destination/databricks/write_sql.h"

namespace lakeload::databricks {
namespace {

constexpr size_t kMaxReplayedLoads = 50;

Changes GuardedChanges(const Manifest& load, const std::string& fence) {
  return Guarded(ChangesInFiles(load), load.rows, fence);
}

// As a value of its load id column.
std::string LoadIdLiteral(const Manifest& load) {
  return ReadLiteral(QuoteString(load.load_id), *load.columns->GetFieldByName(load.rule.load_id_column)->type());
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
  base_.emplace(catalog, path, ledger_folder, load_, replacement);
}

void Rebuild::Refuse(const std::string& why) const { replacement_.Refuse(Join(path_, "."), why); }

bool Rebuild::SwapsByLoadId() const {
  const std::string& column = load_.rule.load_id_column;
  const auto appends = [](const Manifest& load) { return load.rule.mode == Mode::kAppend && !load.replay; };
  return !column.empty() && !replacement_.landed[0].load_id_was_known &&
         replacement_.old_load.rule.load_id_column == column && appends(load_) &&
         std::ranges::all_of(replacement_.landed, appends);
}

void Rebuild::CheckComputed(const TableInfo& table) const {
  for (const Manifest& step : replacement_.loads) {
    if (&step == &load_ || !SwapsByLoadId()) CheckComputedColumns(path_, table, replacement_, step);
  }
}

std::string Rebuild::BaseRows(const Names& columns) const { return base_.value().Rows(columns); }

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
    all.sealed_at_ms = step.sealed_at_ms;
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
                     LoadIdLiteral(load_), RowsOf(load_, GuardedChanges(load_, fence), columns));
}

std::string Rebuild::RowsAfterAll(const Names& columns) const {
  if (!SwapsByLoadId()) return RowsBefore(nullptr, columns, "");
  const std::string& column = load_.rule.load_id_column;
  return std::format("SELECT 1 FROM {} WHERE NOT {} <=> {}\nUNION ALL\nSELECT 1 FROM ({})", QuotePath(path_),
                     QuoteName(column), LoadIdLiteral(load_), ChangesInFiles(load_).query);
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
