#include "destination/databricks/unity_table.h"

#include "base/error.h"
#include "base/log.h"
#include "destination/databricks/changes.h"
#include "destination/databricks/explain.h"
#include "destination/databricks/fold_sql.h"
#include "destination/databricks/in_place.h"
#include "destination/databricks/inline_write.h"
#include "destination/databricks/journal.h"
#include "destination/databricks/purge_sql.h"
#include "destination/databricks/replay_write.h"
#include "destination/databricks/row_loss.h"
#include "destination/databricks/scan.h"
#include "destination/databricks/sql_text.h"
#include "destination/databricks/staged_write.h"
#include "destination/databricks/staging.h"
#include "destination/databricks/table_site.h"
#include "destination/databricks/table_sql.h"
#include "destination/databricks/upkeep.h"

namespace lakeload::databricks {
namespace {

class UnityTable : public Table {
 public:
  UnityTable(Catalog& catalog, const TableName& name) : catalog_(catalog), site_(catalog, name) {}

  std::optional<TableState> Refresh() override {
    site_.Refresh();
    return site_.info().transform([](const TableInfo& info) {
      return TableState{
          .id = info.id, .schema = info.schema, .made_by_lakeload = info.properties.contains(kCreatedProperty)};
    });
  }

  void CheckWritable(const WriteRule& rule, const arrow::Schema& columns) override {
    for (const FieldPtr& field : columns.fields()) {
      QuoteName(field->name());
      SqlType(*field->type());
      if (Lower(field->name()).starts_with(kReservedPrefix) ||
          (!rule.landing_table.empty() && FindField(LandingColumns(), field->name()))) {
        Fail(ErrorKind::kRefused,
             "{}: lakeload needs the column name {} for itself. Choose another, for an input column with --rename",
             name_, field->name());
      }
    }
    if (!site_.info()) return;
    RequireDelta(path_, *site_.info());
    CheckPartitions(path_, *site_.info(), rule);
    if (rule.mode != Mode::kAppend && EqualsIgnoringCase(site_.Property("delta.appendOnly"), "true")) {
      Fail(ErrorKind::kRefused,
           "{} uses the Delta feature appendOnly, so its rows cannot be changed. Use --mode append", name_);
    }
  }

  void CheckReplaceable(const Replacement& replacement) override {
    if (replacement.is_replay)
      return CheckReplayable(catalog_, path_, *site_.info(), site_.LedgerFolder(), replacement);
    site_.RebuildFor(replacement).CheckComputed(*site_.info());
  }

  RowLoss ForeseeLoss(const Manifest& draft, const std::optional<Replacement>& replacement, const MetaColumns& liveness,
                      double /*harmless_share*/) override {
    if (site_.is_inline()) {
      Fail(ErrorKind::kDenied,
           "{}: --max-delete has the warehouse count from staged files. Grant a staging volume, or do without it",
           name_);
    }
    const std::optional<Rebuild> rebuild = site_.RebuildIfAny(replacement);
    return CountLoss(catalog_, path_, *site_.info(), draft, rebuild ? &*rebuild : nullptr, liveness);
  }

  bool MayHaveRows() override {
    return !catalog_.warehouse()
                .Run(std::format("SELECT 1 FROM {} LIMIT 1", QuotePath(path_)), "read " + name_)
                .rows.empty();
  }

  PurgeOutlook Foresee(const VersionPurge& purge) override {
    const Statement counted = catalog_.warehouse().Run(PurgeOutlookQuery(purge, QuotePath(path_)), "read " + name_);
    const int64_t taken = counted.Count("taken").value();
    return {taken, counted.Count("live").value() - taken};
  }

  std::string ObstacleToReading(const std::vector<PlacedFile>& files, const WriteRule& rule,
                                bool paths_are_new) override {
    const std::string obstacle = ObstacleToReadingInPlace(files, rule, paths_are_new);
    return obstacle.empty() ? ObstacleToReaching(catalog_, files) : obstacle;
  }

  void Create(const arrow::Schema& schema, const WriteRule& rule) override {
    catalog_.Create(site_.CreateStatement(schema, rule, site_.Home()), path_);
  }

  LedgerPlace ledger_place() override { return site_.PlaceOfLedger(); }

  std::unique_ptr<Stager> NewStager(const std::string& load_id, const WriteRule& rule) override {
    const std::string folder = NewLoadFolder(site_.Home(), load_id);
    return NewFolderStager(site_.store(), folder, rule, site_.info() ? site_.info()->partitions : rule.partition_by);
  }

  std::shared_ptr<arrow::io::RandomAccessFile> OpenStaged(const StagedFile& file) override {
    return site_.store().Open(file.path);
  }

  void FindRows(const BatchPtr& keys, const SchemaPtr& columns,
                const std::function<void(const BatchPtr&)>& take) override {
    FindInTable(catalog_, path_, *keys, columns, take);
  }

  void ReadColumns(const SchemaPtr& columns, const std::function<void(const BatchPtr&)>& take) override {
    ReadInSlices(catalog_, path_, columns, take);
  }

  void BeforeSeal(const Manifest& load) override {
    catalog_.RequireWarehouse();
    MissingColumns(path_, *site_.info(), load.columns->fields());
    if (site_.is_inline() && !load.rule.landing_table.empty())
      Fail(ErrorKind::kDenied, "{}: a landing table is filled from a volume. Grant one, or do without it", name_);
    if (site_.is_inline() && !load.rule.order_by.empty() &&
        (load.purge || (load.rule.fold && load.rule.fold->has_hidden)))
      Fail(ErrorKind::kDenied,
           "{}: tombstones, histories and purges that go by --order-by need a staging volume. Grant one", name_);
    if (const std::string sql = DeletionVectorsStatement(path_, *site_.info(), load.rule); !sql.empty())
      catalog_.warehouse().Run(sql, "turn on deletion vectors for " + name_);
    if (site_.is_inline()) return;
    if (!load.files.empty() && load.files[0].in_place) {
      if (const std::string changed = FirstChangedFile(catalog_.tree(), load); !changed.empty()) {
        Fail(ErrorKind::kRetry,
             "{} changed while it was being read, so nothing was loaded. Run again once it is complete", changed);
      }
    }
    if (site_.Property(kHomeProperty).empty() &&
        !catalog_.warehouse().Try(SetPropertyStatement(path_, kHomeProperty, site_.Home())).succeeded()) {
      Warn("{} cannot be marked with the place of its ledger, so every run must be given the same --staging", name_);
    }
    for (const auto& [path, fields] : site_.SideTables(load)) PrepareSideTable(catalog_, path, fields);
    site_.JournalOf(load).Open();
  }

  Outcome Apply(const Manifest& load, const std::optional<Replacement>& replacement) override {
    if (load.replay) {
      return ReplayWrite(catalog_, path_, site_.LedgerFolder(), load, replacement.value()).Apply([&] {
        return PrepareReplay(load, *replacement);
      });
    }
    Outcome outcome = Write(load, replacement);
    if (load.purge && !outcome.abandoned) {
      const Statement purged =
          catalog_.warehouse().Run(PurgeStatement(load, QuotePath(path_)), "purge " + name_, TagsOf(load, name_));
      outcome.counts.purged += purged.Count("num_affected_rows").value_or(0);
    }
    return outcome;
  }

  Outcome Abandon(const Manifest& load) override {
    if (load.purge) Warn("{}: the purge of load {} is given up, unless it has run", name_, load.load_id);
    if (!load.replay) return AbandonStaged(site_, load);
    Journal journal = site_.JournalOf(load);
    return AbandonReplay(catalog_, path_, journal);
  }

  Names Explain(const Manifest& draft, const std::optional<Replacement>& replacement,
                const std::vector<BatchPtr>* rows) override {
    return ExplainLoad(site_, draft, replacement, rows);
  }

  void Scan(std::optional<int64_t> version, std::optional<int64_t> limit,
            const std::function<void(const BatchPtr&)>& take) override {
    take(ScanTable(catalog_, path_, *site_.info(), version, limit));
  }

  void Maintain(const Upkeep& upkeep, UpkeepReport& report) override {
    RequireDelta(path_, *site_.info());
    MaintainTable(catalog_, path_, *site_.info(), site_.Home(), upkeep, report);
  }

  int64_t CountRows(std::optional<int64_t> version) override {
    return catalog_.warehouse()
        .Run("SELECT count(*) AS row_count FROM " + TableAt(path_, version), "read " + name_)
        .Count("row_count")
        .value();
  }

 private:
  TableInfo PrepareReplay(const Manifest& load, const Replacement& replacement) {
    site_.PrepareColumns(load);
    if (const std::optional<Manifest> hiding = replacement.HidingAs(load))
      PrepareSideTable(catalog_, HiddenTablePath(path_, site_.info()->id), HiddenFields(*hiding));
    return *site_.info();
  }

  Outcome Write(const Manifest& load, const std::optional<Replacement>& replacement) {
    if (site_.is_inline()) {
      site_.PrepareColumns(load);
      return {.counts = WriteInline(catalog_, path_, load, site_.store())};
    }
    return WriteStaged(site_, load, replacement);
  }

  Catalog& catalog_;
  TableSite site_;
  const Names& path_ = site_.path();
  const std::string& name_ = site_.name();
};

}  // namespace

std::unique_ptr<Table> OpenUnityTable(Catalog& catalog, const TableName& name) {
  return std::make_unique<UnityTable>(catalog, name);
}

}  // namespace lakeload::databricks
