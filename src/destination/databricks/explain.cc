#include "destination/databricks/explain.h"

#include "destination/databricks/fold_write.h"
#include "destination/databricks/purge_sql.h"
#include "destination/databricks/replay_write.h"
#include "destination/databricks/sql_text.h"
#include "destination/databricks/staging.h"
#include "destination/databricks/table_sql.h"
#include "destination/databricks/write_sql.h"

namespace lakeload::databricks {
namespace {

Names ExplainSetUp(const TableSite& site, const Manifest& load) {
  Names statements;
  const auto add_table = [&](const Names& path, const std::optional<TableInfo>& table, const arrow::FieldVector& fields,
                             const std::function<std::string()>& create) {
    if (table) {
      std::ranges::move(AddColumnsStatements(path, *table, MissingColumns(path, *table, fields)),
                        std::back_inserter(statements));
      return;
    }
    if (!site.catalog().SchemaExists(ParentOf(path)))
      statements.push_back(site.catalog().CreateSchemaStatement(ParentOf(path)));
    statements.push_back(create());
  };
  // Without the home's property: the home is not made yet, and a later run would take it for lost.
  add_table(site.path(), site.info(), load.columns->fields(),
            [&] { return site.CreateStatement(*load.columns, load.rule, ""); });
  if (std::string sql = site.info() ? DeletionVectorsStatement(site.path(), *site.info(), load.rule) : ""; !sql.empty())
    statements.push_back(std::move(sql));
  for (const auto& [path, fields] : site.SideTables(load))
    add_table(path, site.catalog().Describe(path), fields,
              [&] { return CreateTableStatement(path, arrow::Schema(fields)); });
  return statements;
}

Names ExplainWrites(const TableSite& site, const Manifest& load, const Changes& changes, const Rebuild* rebuild) {
  Names columns = site.info() ? site.info()->columns : Names();
  for (const FieldPtr& field :
       site.info() ? MissingColumns(site.path(), *site.info(), load.columns->fields()) : load.columns->fields())
    columns.push_back(field->name());
  if (!load.rule.fold)
    return {rebuild != nullptr ? rebuild->Sql(columns, "") : WriteStatement(load, changes, QuotePath(site.path()))};
  const FoldWrite fold(site.path(), load, changes, rebuild, columns);
  Names writes = {fold.HideStatement(""), fold.WriteStatement("")};
  std::erase(writes, "");
  return writes;
}

}  // namespace

Names ExplainLoad(TableSite& site, const Manifest& draft, const std::optional<Replacement>& replacement,
                  const std::vector<BatchPtr>* rows) {
  Names statements = ExplainSetUp(site, draft);
  if (draft.replay) {
    statements.push_back(
        ReplayWrite(site.catalog(), site.path(), site.LedgerFolder(), draft, replacement.value()).Explain());
    return statements;
  }
  const Names purge = draft.purge ? Names{PurgeStatement(draft, QuotePath(site.path()))} : Names();
  if (!HasWrite(draft)) {
    std::ranges::copy(purge, std::back_inserter(statements));
    return statements;
  }
  Manifest load = draft;
  const bool needs_staging = load.files.empty() && load.rows > 0;
  if (needs_staging) {
    load.files = {{.path = NewLoadFolder(site.Home(), load.load_id) + "/" + StagedFileName(0),
                   .columns = load.columns->field_names()}};
    if (load.rule.fold) load.files[0].columns.insert(load.files[0].columns.end(), {kOpColumn, kUnchangedColumn});
  }
  std::optional<Replacement> staged = replacement;
  if (staged) *std::ranges::max_element(staged->loads, {}, &Manifest::number) = load;
  const std::optional<Rebuild> rebuild = site.RebuildIfAny(staged);
  Names writes = load.rule.mode == Mode::kAppend && !rebuild
                     ? Names{CopyStatement(load, QuotePath(site.path()))}
                     : ExplainWrites(site, load, site.ChangesOf(load), rebuild ? &*rebuild : nullptr);
  if (UsesLanding(load)) writes.insert(writes.begin(), CopyToLanding(load, QuotePath(site.LandingPath(load))));
  if (needs_staging) {
    writes = {"-- Once the rows are staged, lakeload sends:\n-- " + Replaced(Join(writes, ";\n"), '\n', "\n-- ") + ";"};
    const auto has_literals = [](const FieldPtr& field) { return HasLiterals(*field->type()); };
    if (rows != nullptr && !replacement && std::ranges::all_of(draft.columns->fields(), has_literals)) {
      writes[0] += "\n-- With the rows written out, this does the same to the table:";
      std::ranges::move(ExplainWrites(site, load, ChangesWrittenOut(load, *rows), nullptr), std::back_inserter(writes));
    }
  }
  std::ranges::move(writes, std::back_inserter(statements));
  std::ranges::copy(purge, std::back_inserter(statements));
  return statements;
}

}  // namespace lakeload::databricks
