#include "destination/databricks/staged_write.h"

#include "base/error.h"
#include "base/log.h"
#include "destination/databricks/fold_write.h"
#include "destination/databricks/in_place.h"
#include "destination/databricks/sql_text.h"
#include "destination/databricks/write_sql.h"

namespace lakeload::databricks {
namespace {

void FillLanding(const TableSite& site, const Manifest& load) {
  const Names path = site.LandingPath(load);
  const auto write = [&](const std::string& sql) {
    return site.catalog().warehouse().Run(sql, "write " + Join(path, "."), TagsOf(load, Join(path, ".")));
  };
  if (write(CopyToLanding(load, QuotePath(path))).Count("num_inserted_rows") == load.rows) return;
  // Either this is a repeat, or the landing table has had the same paths from another load.
  if (load.files[0].in_place)
    write(RefillLanding(load, QuotePath(path), site.catalog().Describe(path).value().columns));
}

// Empty when there is nothing to write.
std::string PrepareWrite(TableSite& site, const Manifest& load, const std::optional<Replacement>& replacement,
                         Journal& journal) {
  site.PrepareColumns(load);
  if (!HasWrite(load)) return "";
  if (const std::string changed = FirstChangedFile(site.catalog().tree(), load); !changed.empty()) {
    Fail(ErrorKind::kRefused, "{}: {} has changed or is gone since the load was sealed", site.name(), changed);
  }
  if (UsesLanding(load)) FillLanding(site, load);
  const std::optional<Rebuild> rebuild = site.RebuildIfAny(replacement);
  if (!load.rule.fold) {
    if (rebuild) return rebuild->Sql(site.info()->columns, journal.fence());
    const std::string table = QuotePath(site.path());
    if (load.rule.mode == Mode::kAppend) return CopyStatement(load, table);
    return WriteStatement(load, Guarded(site.ChangesOf(load), load.rows, journal.fence()), table);
  }
  const FoldWrite fold(site.path(), load, site.ChangesOf(load), rebuild ? &*rebuild : nullptr, site.info()->columns);
  try {
    fold.RunFirstSteps(site.catalog(), journal);
  } catch (const Error&) {
    // Another run may have ended the load and taken its fence away, which the journal is about to find.
    if (!journal.HasEnded()) throw;
  }
  return fold.WriteStatement(journal.fence());
}

Counts CountsOfWrite(const Manifest& load, const Statement& statement, bool may_be_repeat, const std::string& table) {
  const Counts counts = CountsOf(load.rule, load.rows, statement);
  const bool says_nothing = statement.rows.empty() || (may_be_repeat && counts.inserted + counts.updated == 0);
  if (says_nothing && load.rule.key.empty()) return CountsOf(load.rule, load.rows, Statement());
  if (says_nothing)
    Warn("{}: load {} has landed, but the warehouse's counts for it may be lost, and its rows then count as skipped",
         table, load.load_id);
  if (statement.Count("num_updated_rows") > counts.updated)
    Warn("{} holds some keys more than once, and every copy was updated", table);
  return counts;
}

}  // namespace

Outcome WriteStaged(TableSite& site, const Manifest& load, const std::optional<Replacement>& replacement) {
  if (load.number == 1) site.MarkLedgerUsed();
  Journal journal = site.JournalOf(load);
  const auto count = [&](const Statement& statement, bool may_be_repeat) {
    const Counts counts = load.rule.fold ? journal.Forecast().value()
                          : replacement  ? site.RebuildFor(*replacement).Count(site.info()->columns)
                                         : CountsOfWrite(load, statement, may_be_repeat, site.name());
    CheckCounts(load.rule, counts, site.name());
    return counts;
  };
  return journal.Apply([&] { return PrepareWrite(site, load, replacement, journal); }, count);
}

Outcome AbandonStaged(TableSite& site, const Manifest& load) {
  Journal journal = site.JournalOf(load);
  return journal.Abandon([&](const Statement& statement, bool may_be_repeat) -> std::optional<Counts> {
    if (load.rule.fold) return journal.Forecast();
    const Counts counts = CountsOfWrite(load, load.replaces != 0 ? Statement() : statement, may_be_repeat, site.name());
    return load.rule.mode == Mode::kAppend && counts.inserted == 0 && load.replaces == 0 ? std::nullopt
                                                                                         : std::optional(counts);
  });
}

}  // namespace lakeload::databricks
