#include "destination/databricks/fold_write.h"

#include "base/log.h"
#include "destination/databricks/sql_text.h"

namespace lakeload::databricks {

FoldWrite::FoldWrite(const Names& path, const Manifest& load, const Changes& changes, const Rebuild* rebuild,
                     Names columns)
    : path_(path),
      columns_(std::move(columns)),
      rebuilds_(rebuild != nullptr && load.rule.mode != Mode::kOverwrite),
      own_rows_(load.rows),
      combined_(rebuilds_ ? rebuild->Combine() : Rebuild::Combined{load, 0, changes.parts.size()}),
      sources_{.changes = rebuilds_ ? ChangesInFiles(combined_.load) : changes} {
  if (load.rule.mode != Mode::kOverwrite) sources_.stored = rebuilds_ ? rebuild->BaseRows(columns_) : QuotePath(path);
  // A table that is yet to be made, as in a dry run, has no id to name them by.
  if (load.rule.fold->has_hidden && !load.table_id.empty())
    sources_.hidden = QuotePath(HiddenTablePath(path, load.table_id));
}

FoldStatements FoldWrite::Statements(const std::string& fence) const {
  FoldQuery::Sources sources = sources_;
  sources.fence = fence;
  return {combined_.load, std::move(sources)};
}

std::string FoldWrite::HideStatement(const std::string& fence) const {
  return sources_.hidden.empty() ? "" : Statements(fence).HideStatement(sources_.hidden);
}

std::string FoldWrite::WriteStatement(const std::string& fence) const {
  const FoldStatements statements = Statements(fence);
  return rebuilds_
             ? std::format("INSERT OVERWRITE {}\n{}", QuotePath(path_), statements.RowsAfter(sources_.stored, columns_))
             : statements.WriteStatement(QuotePath(path_));
}

void FoldWrite::RunFirstSteps(Catalog& catalog, Journal& journal) const {
  const std::string name = Join(path_, ".");
  const QueryTags tags = TagsOf(combined_.load, name);
  bool may_hide = !sources_.hidden.empty();
  if (!journal.Forecast()) {
    const Statement counted = catalog.warehouse().Run(
        Statements("").CountsQuery(combined_.first_part, combined_.end_part), "read " + name, tags);
    FoldStatements::Forecast forecast = FoldStatements::ReadForecast(counted, own_rows_);
    forecast.counts.purged_is_known = !rebuilds_ && combined_.load.rule.mode != Mode::kOverwrite;
    journal.NoteForecast(forecast.counts);
    may_hide &= forecast.hides;
    if (forecast.has_orphans)
      Warn("{}: some values are marked as unchanged, but their key has no previous value, so they are NULL", name);
  }
  if (may_hide) catalog.warehouse().Run(HideStatement(journal.fence()), "keep the hidden changes of " + name, tags);
}

}  // namespace lakeload::databricks
