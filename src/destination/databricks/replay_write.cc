#include "destination/databricks/replay_write.h"

#include "base/error.h"
#include "base/ids.h"
#include "base/log.h"
#include "destination/databricks/fold_sql.h"
#include "destination/databricks/purge_sql.h"
#include "destination/databricks/row_loss.h"
#include "destination/databricks/sql_text.h"
#include "destination/databricks/table_sql.h"
#include "destination/databricks/write_sql.h"

namespace lakeload::databricks {
namespace {

void DropScratchTables(Catalog& catalog, const Names& path, Journal& journal) {
  for (const std::string& name : journal.ScratchTables()) {
    const Names scratch = {path[0], path[1], name};
    if (!catalog.warehouse().Try("DROP TABLE IF EXISTS " + QuotePath(scratch)).succeeded())
      Warn("the scratch table {} is left behind, and may be dropped", Join(scratch, "."));
  }
}

}  // namespace

ReplayWrite::ReplayWrite(Catalog& catalog, const Names& path, const std::string& ledger_folder, const Manifest& load,
                         const Replacement& replacement)
    : catalog_(catalog),
      path_(path),
      name_(Join(path, ".")),
      ledger_folder_(ledger_folder),
      load_(load),
      replacement_(replacement),
      journal_(catalog, ledger_folder, load, name_) {}

Outcome ReplayWrite::Apply(const std::function<TableInfo()>& prepare_tables) {
  std::string overwrite;
  const auto prepare = [&]() -> std::string {
    try {
      if (overwrite.empty()) overwrite = Build(prepare_tables());
      base_->CheckUndisturbed();
    } catch (const Error&) {
      // Another run may have ended the load and dropped these tables, which the journal is about to find.
      if (!journal_.HasEnded()) throw;
      return "";
    }
    return overwrite;
  };
  const Outcome outcome = journal_.Apply(
      prepare, [&](const Statement& /*succeeded*/, bool /*may_be_repeat*/) { return journal_.Forecast().value(); });
  DropScratchTables(catalog_, path_, journal_);
  return outcome;
}

// Gives the statement that lands the result.
std::string ReplayWrite::Build(const TableInfo& table) {
  const std::string target = QuotePath(path_);
  base_.emplace(catalog_, path_, ledger_folder_, load_, replacement_);
  // The union gives every column the table's type.
  std::string start = std::format("SELECT * FROM {} WHERE false", target);
  if (!replacement_.starts_empty()) start += "\nUNION ALL\n" + base_->Rows(table.columns);
  rows_ = NewScratchTable(table, start);
  const Names hidden_path = HiddenTablePath(path_, table.id);
  const std::optional<TableInfo> hidden = replacement_.HidingAs(load_) ? catalog_.Describe(hidden_path) : std::nullopt;
  if (hidden) {
    hidden_ = NewScratchTable(*hidden, std::format("SELECT * FROM {} WHERE {} < {}", QuotePath(hidden_path),
                                                   kLoadNumberColumn, load_.number));
  }
  Counts counts;
  for (int64_t number = load_.number; Manifest step : replacement_.loads) {
    // A load must tell its own hidden changes from those of the loads before it.
    step.number = ++number;
    counts += ApplyStep(step);
  }
  const Statement sizes = catalog_.warehouse().Run(
      std::format("SELECT {} - {} AS fall",
                  LiveRowCount(target, table.columns, Liveness(replacement_.landed.back(), load_)),
                  LiveRowCount(rows_, table.columns, Liveness(load_, replacement_.landed.back()))),
      "read " + name_, TagsOf(load_, name_));
  counts.purged = std::max<int64_t>(sizes.Count("fall").value(), 0);
  counts.purged_is_known = true;
  journal_.NoteForecast(counts);
  if (has_hidden_any_) PublishHidden(hidden_path, hidden.value().columns);
  return std::format("INSERT OVERWRITE {}\nSELECT * FROM {} WHERE {}", target, rows_, WhileFenced());
}

std::string ReplayWrite::NewScratchTable(const TableInfo& like, const std::string& rows) {
  const std::string name = std::format("{}replay_{}", kReservedPrefix, NewUuid().substr(0, 8));
  std::string table = QuotePath({path_[0], path_[1], name});
  journal_.NoteScratchTable(name);
  SendOnce(std::format("CREATE TABLE {} USING DELTA{} AS\n{}", table,
                       MapsColumns(like) ? std::format(" TBLPROPERTIES ('{}' = 'name')", kMappingProperty) : "", rows));
  return table;
}

Counts ReplayWrite::ApplyStep(const Manifest& step) {
  Counts counts;
  const bool writes = step.rows > 0 || step.rule.replaces_table() || step.sweeps();
  if (step.rule.fold && (writes || step.rule.fold->fills_flag)) {
    counts = Fold(step);
  } else if (writes) {
    const Changes changes = Guarded(ChangesInFiles(step), step.rows, journal_.fence());
    counts = CountsOf(step.rule, step.rows, SendOnce(WriteStatement(step, changes, rows_)));
    CheckCounts(step.rule, counts, name_);
  }
  if (step.purge) SendOnce(PurgeStatement(step, rows_));
  return counts;
}

Counts ReplayWrite::Fold(const Manifest& step) {
  const FoldStatements fold(step, {.changes = ChangesInFiles(step),
                                   .fence = journal_.fence(),
                                   .stored = step.rule.mode == Mode::kOverwrite ? "" : rows_,
                                   .hidden = step.rule.fold->has_hidden ? hidden_ : ""});
  const FoldStatements::Forecast forecast = FoldStatements::ReadForecast(
      catalog_.warehouse().Run(fold.CountsQuery(), "replay " + name_, TagsOf(load_, name_)), step.rows);
  if (forecast.hides) SendOnce(fold.HideStatement(hidden_));
  has_hidden_any_ |= forecast.hides;
  SendOnce(fold.WriteStatement(rows_));
  return forecast.counts;
}

// Every run finds the same rows, so this is harmless to repeat.
void ReplayWrite::PublishHidden(const Names& path, const Names& columns) {
  const std::string values = Listed(columns, [&](const std::string& name) {
    return name == kLoadNumberColumn ? std::format("{}L AS {}", load_.number, name) : QuoteName(name);
  });
  catalog_.warehouse().Run(
      std::format("INSERT INTO {0} REPLACE WHERE {1} = {2}\nSELECT {3} FROM {4} WHERE {1} > {2} AND {5}",
                  QuotePath(path), kLoadNumberColumn, load_.number, values, hidden_, WhileFenced()),
      "keep the hidden changes of " + name_, TagsOf(load_, name_));
}

// A condition that is true, or fails the statement.
std::string ReplayWrite::WhileFenced() const {
  return std::format(
      "CASE WHEN (SELECT count(*) FROM parquet.{}) = 1 THEN true ELSE raise_error('the load has ended') END",
      QuoteName(journal_.fence()));
}

Statement ReplayWrite::SendOnce(const std::string& sql) {
  Statement sent = catalog_.warehouse().TryOnce(sql, TagsOf(load_, name_));
  if (!sent.succeeded()) catalog_.warehouse().FailFrom(sent, "replay " + name_);
  return sent;
}

std::string ReplayWrite::Explain() const {
  return std::format(
      "-- lakeload copies the table as it was before load {} to a scratch table, applies {} to that, and sends:\n"
      "-- INSERT OVERWRITE {} SELECT * FROM the scratch table;",
      Replaced(replacement_.landed.front().load_id, '\n', " "), Counted(std::ssize(replacement_.loads), "load"),
      Replaced(QuotePath(path_), '\n', " "));
}

void CheckReplayable(Catalog& catalog, const Names& path, const TableInfo& table, const std::string& ledger_folder,
                     const Replacement& replacement) {
  for (const std::string feature : {"allowColumnDefaults", "generatedColumns", "identityColumns"}) {
    if (table.properties.contains("delta.feature." + feature)) {
      replacement.Refuse(
          Join(path, "."),
          std::format("it has the Delta feature {}, whose values a scratch copy would not get", feature));
    }
  }
  for (const Manifest& step : replacement.loads) CheckComputedColumns(path, table, replacement, step);
  // The replay has sent no statement yet, so any new attempt stands for it.
  const Manifest unsealed{.attempt = NewUuid()};
  RebuildBase(catalog, path, ledger_folder, unsealed, replacement).CheckWhole();
}

Outcome AbandonReplay(Catalog& catalog, const Names& path, Journal& journal) {
  const Outcome outcome =
      journal.Abandon([&](const Statement& /*succeeded*/, bool /*may_be_repeat*/) { return journal.Forecast(); });
  DropScratchTables(catalog, path, journal);
  return outcome;
}

}  // namespace lakeload::databricks
