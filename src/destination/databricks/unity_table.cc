#include "destination/databricks/unity_table.h"

#include "base/error.h"
#include "base/log.h"
#include "cloud/buckets.h"
#include "destination/databricks/changes.h"
#include "destination/databricks/fold_write.h"
#include "destination/databricks/in_place.h"
#include "destination/databricks/inline_write.h"
#include "destination/databricks/journal.h"
#include "destination/databricks/purge_sql.h"
#include "destination/databricks/rebuild.h"
#include "destination/databricks/replay_write.h"
#include "destination/databricks/row_loss.h"
#include "destination/databricks/scan.h"
#include "destination/databricks/sql_text.h"
#include "destination/databricks/staging.h"
#include "destination/databricks/table_sql.h"
#include "destination/databricks/upkeep.h"
#include "destination/databricks/write_sql.h"
#include "store/memory_store.h"

namespace lakeload::databricks {
namespace {

// Names a file beside the ledger, which tells a ledger that was deleted from one that is new.
constexpr const char* kUsedSuffix = ".used";

void RequireDelta(const Names& path, const TableInfo& table) {
  if (!table.kind.empty())
    Fail(ErrorKind::kRefused, "{} is a {}, but lakeload loads Delta tables. Choose another table", Join(path, "."),
         table.kind);
}

class UnityTable : public Table {
 public:
  UnityTable(Catalog& catalog, const TableName& name)
      : catalog_(catalog), path_(catalog.PathOf(name)), name_(Join(path_, ".")) {}

  std::optional<TableState> Refresh() override {
    info_ = catalog_.Describe(path_);
    if (!info_) return std::nullopt;
    return TableState{
        .id = info_->id, .schema = info_->schema, .made_by_lakeload = info_->properties.contains(kCreatedProperty)};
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
    if (!info_) return;
    RequireDelta(path_, *info_);
    CheckPartitions(path_, *info_, rule);
    if (rule.mode != Mode::kAppend && EqualsIgnoringCase(Property("delta.appendOnly"), "true")) {
      Fail(ErrorKind::kRefused,
           "{} uses the Delta feature appendOnly, so its rows cannot be changed. Use --mode append", name_);
    }
  }

  void CheckReplaceable(const Replacement& replacement) override {
    if (replacement.is_replay) return CheckReplayable(catalog_, path_, *info_, LedgerFolder(), replacement);
    RebuildFor(replacement);
  }

  RowLoss ForeseeLoss(const Manifest& draft, const std::optional<Replacement>& replacement, const MetaColumns& liveness,
                      double /*harmless_share*/) override {
    if (memory_) {
      Fail(ErrorKind::kDenied,
           "{}: --max-delete has the warehouse count from staged files. Grant a staging volume, or do without it",
           name_);
    }
    const std::optional<Rebuild> rebuild =
        replacement.transform([&](const Replacement& swap) { return RebuildFor(swap); });
    return CountLoss(catalog_, path_, *info_, draft, rebuild ? &*rebuild : nullptr, liveness);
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
    catalog_.Create(CreateStatement(schema, rule, Home()), path_);
  }

  LedgerPlace ledger_place() override {
    const std::string folder = LedgerFolder();
    return {store(), folder, /*outlives_run=*/!memory_, /*was_used=*/store().Get(folder + kUsedSuffix).has_value()};
  }

  std::unique_ptr<Stager> NewStager(const std::string& load_id, const WriteRule& rule) override {
    const std::string folder = NewLoadFolder(Home(), load_id);
    return NewFolderStager(store(), folder, rule, info_ ? info_->partitions : rule.partition_by);
  }

  std::shared_ptr<arrow::io::RandomAccessFile> OpenStaged(const StagedFile& file) override {
    return store().Open(file.path);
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
    MissingColumns(path_, *info_, load.columns->fields());
    if (memory_ && !load.rule.landing_table.empty())
      Fail(ErrorKind::kDenied, "{}: a landing table is filled from a volume. Grant one, or do without it", name_);
    if (memory_ && !load.rule.order_by.empty() && (load.purge || (load.rule.fold && load.rule.fold->has_hidden)))
      Fail(ErrorKind::kDenied,
           "{}: tombstones, histories and purges that go by --order-by need a staging volume. Grant one", name_);
    if (const std::string sql = DeletionVectorsStatement(path_, *info_, load.rule); !sql.empty())
      catalog_.warehouse().Run(sql, "turn on deletion vectors for " + name_);
    if (memory_) return;
    if (!load.files.empty() && load.files[0].in_place) {
      if (const std::string changed = FirstChangedFile(catalog_.tree(), load); !changed.empty()) {
        Fail(ErrorKind::kRetry,
             "{} changed while it was being read, so nothing was loaded. Run again once it is complete", changed);
      }
    }
    if (Property(kHomeProperty).empty() &&
        !catalog_.warehouse().Try(SetPropertyStatement(path_, kHomeProperty, Home())).succeeded()) {
      Warn("{} cannot be marked with the place of its ledger, so every run must be given the same --staging", name_);
    }
    for (const auto& [path, fields] : SideTables(load)) PrepareSideTable(path, fields);
    JournalOf(load).Open();
  }

  Outcome Apply(const Manifest& load, const std::optional<Replacement>& replacement) override {
    if (load.replay)
      return ReplayOf(load, replacement.value()).Apply([&] { return PrepareReplay(load, *replacement); });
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
    Journal journal = JournalOf(load);
    if (load.replay) return AbandonReplay(catalog_, path_, journal);
    return journal.Abandon([&](const Statement& statement, bool may_be_repeat) -> std::optional<Counts> {
      if (load.rule.fold) return journal.Forecast();
      const Counts counts = CountsOfWrite(load, load.replaces != 0 ? Statement() : statement, may_be_repeat);
      return load.rule.mode == Mode::kAppend && counts.inserted == 0 && load.replaces == 0 ? std::nullopt
                                                                                           : std::optional(counts);
    });
  }

  Names Explain(const Manifest& draft, const std::optional<Replacement>& replacement,
                const std::vector<BatchPtr>* rows) override {
    Names statements = ExplainSetUp(draft);
    if (draft.replay) {
      statements.push_back(ReplayOf(draft, replacement.value()).Explain());
      return statements;
    }
    const Names purge = draft.purge ? Names{PurgeStatement(draft, QuotePath(path_))} : Names();
    if (!HasWrite(draft)) {
      std::ranges::copy(purge, std::back_inserter(statements));
      return statements;
    }
    Manifest load = draft;
    const bool needs_staging = load.files.empty() && load.rows > 0;
    if (needs_staging) {
      load.files = {{.path = NewLoadFolder(Home(), load.load_id) + "/" + StagedFileName(0),
                     .columns = load.columns->field_names()}};
      if (load.rule.fold) load.files[0].columns.insert(load.files[0].columns.end(), {kOpColumn, kUnchangedColumn});
    }
    std::optional<Replacement> staged = replacement;
    if (staged) *std::ranges::max_element(staged->loads, {}, &Manifest::number) = load;
    const std::optional<Rebuild> rebuild = staged.transform([&](const Replacement& swap) { return RebuildFor(swap); });
    Names writes = load.rule.mode == Mode::kAppend && !rebuild
                       ? Names{PlainWrite(load, "")}
                       : ExplainWrites(load, ChangesOf(load), rebuild ? &*rebuild : nullptr);
    if (UsesLanding(load)) writes.insert(writes.begin(), CopyToLanding(load, QuotePath(LandingPath(load))));
    if (needs_staging) {
      writes = {"-- Once the rows are staged, lakeload sends:\n-- " + Join(Split(Join(writes, ";\n"), '\n'), "\n-- ") +
                ";"};
      const auto has_literals = [](const FieldPtr& field) { return HasLiterals(*field->type()); };
      if (rows != nullptr && !replacement && std::ranges::all_of(draft.columns->fields(), has_literals)) {
        writes[0] += "\n-- With the rows written out, this does the same to the table:";
        std::ranges::move(ExplainWrites(load, ChangesWrittenOut(load, *rows), nullptr), std::back_inserter(writes));
      }
    }
    std::ranges::move(writes, std::back_inserter(statements));
    std::ranges::copy(purge, std::back_inserter(statements));
    return statements;
  }

  void Scan(std::optional<int64_t> version, std::optional<int64_t> limit,
            const std::function<void(const BatchPtr&)>& take) override {
    take(ScanTable(catalog_, path_, *info_, version, limit));
  }

  void Maintain(const Upkeep& upkeep, UpkeepReport& report) override {
    RequireDelta(path_, *info_);
    MaintainTable(catalog_, path_, *info_, Home(), upkeep, report);
  }

  int64_t CountRows(std::optional<int64_t> version) override {
    return catalog_.warehouse()
        .Run("SELECT count(*) AS row_count FROM " + TableAt(path_, version), "read " + name_)
        .Count("row_count")
        .value();
  }

 private:
  std::string Property(const char* name) const {
    return info_ ? MemberOr<std::string>(info_->properties, name, "") : "";
  }
  Store& store() { return memory_ ? *memory_ : catalog_.store(); }
  std::string LedgerFolder() { return std::format("{}/{}", Home(), PercentEncode(info_->id)); }
  Journal JournalOf(const Manifest& load) { return {catalog_, LedgerFolder(), load, name_}; }
  Rebuild RebuildFor(const Replacement& replacement) { return {catalog_, path_, LedgerFolder(), replacement}; }
  ReplayWrite ReplayOf(const Manifest& load, const Replacement& replacement) {
    return {catalog_, path_, LedgerFolder(), load, replacement};
  }
  Names LandingPath(const Manifest& load) { return catalog_.PathOf(TableName::Parse(load.rule.landing_table)); }
  static bool UsesLanding(const Manifest& load) { return !load.rule.landing_table.empty() && load.rows > 0; }

  // Opens the table's home on first use, which may switch to statements with the rows written in.
  std::string Home() {
    const StagingPlace place = StagingPlace::For(catalog_, ParentOf(path_));
    const std::string recorded = Property(kHomeProperty);
    // The volume may be an external one over that bucket.
    const bool may_agree = !place.bucket_url.empty() && IsVolumePath(recorded);
    if (!recorded.empty() && !catalog_.options().databricks.staging.empty() && !may_agree &&
        !Lower(recorded).starts_with(Lower(place.root) + "/")) {
      Fail(ErrorKind::kUsage,
           "the ledger of {} is in {}, which is not under --staging. Leave that out, or move the folder and set the "
           "table's property {} to its new path",
           name_, recorded, kHomeProperty);
    }
    std::string home = recorded.empty() ? place.HomeOf(path_) : recorded;
    if (memory_ || home == open_home_) return home;
    try {
      if (!catalog_.options().run.dry_run) {
        OpenHome(catalog_, path_, home, /*must_exist=*/!recorded.empty());
      } else if (!recorded.empty()) {
        RequireHome(catalog_, path_, home);
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kDenied || !catalog_.options().databricks.may_go_inline) throw;
      // Its ledger may hold a sealed load, which would later land on top of newer rows.
      if (!recorded.empty() || cloud::IsBucketUrl(home)) throw;
      Warn(
          "the privileges for a staging volume are missing, so rows are written into statements. That is slower, and "
          "keeps no ledger: load ids are not remembered, and rows without a key land again if they are sent again. "
          "`lakeload check` prints what an admin must grant");
      memory_ = NewMemoryStore();
    }
    return open_home_ = home;
  }

  std::string CreateStatement(const arrow::Schema& schema, const WriteRule& rule, const std::string& home) const {
    std::map<std::string, std::string> properties = {{kCreatedProperty, "true"}};
    if (!memory_ && !home.empty()) properties[kHomeProperty] = home;
    return CreateTableStatement(path_, schema, rule, std::move(properties));
  }

  // The landing table and that of hidden changes, if the load needs them.
  std::vector<std::pair<Names, arrow::FieldVector>> SideTables(const Manifest& load) {
    std::vector<std::pair<Names, arrow::FieldVector>> tables;
    if (UsesLanding(load)) tables.emplace_back(LandingPath(load), LandingFields(load));
    if (load.rule.fold && load.rule.fold->has_hidden && HasWrite(load) && info_)
      tables.emplace_back(HiddenTablePath(path_, info_->id), HiddenFields(load));
    return tables;
  }

  void PrepareSideTable(const Names& path, const arrow::FieldVector& fields) {
    std::optional<TableInfo> table = catalog_.Describe(path);
    if (!table) {
      catalog_.Create(CreateTableStatement(path, arrow::Schema(fields)), path);
      table = catalog_.Describe(path);
    }
    RequireDelta(path, table.value());
    AddColumns(catalog_, path, *table, fields);
  }

  void FillLanding(const Manifest& load) {
    const Names path = LandingPath(load);
    const auto write = [&](const std::string& sql) {
      return catalog_.warehouse().Run(sql, "write " + Join(path, "."), TagsOf(load, Join(path, ".")));
    };
    if (write(CopyToLanding(load, QuotePath(path))).Count("num_inserted_rows") == load.rows) return;
    // Either this is a repeat, or the landing table has had the same paths from another load.
    if (load.files[0].in_place) write(RefillLanding(load, QuotePath(path), catalog_.Describe(path).value().columns));
  }

  void PrepareColumns(const Manifest& load) {
    if (!Refresh() || info_->id != load.table_id)
      Fail(ErrorKind::kRetry, "{} was dropped during the load. Run again to load it afresh", name_);
    info_ = AddColumns(catalog_, path_, *info_, load.columns->fields());
  }

  TableInfo PrepareReplay(const Manifest& load, const Replacement& replacement) {
    PrepareColumns(load);
    if (const std::optional<Manifest> hiding = replacement.HidingAs(load))
      PrepareSideTable(HiddenTablePath(path_, info_->id), HiddenFields(*hiding));
    return *info_;
  }

  static bool HasWrite(const Manifest& load) {
    return load.rows > 0 || load.replaces != 0 || load.rule.replaces_table() || load.sweeps() ||
           (load.rule.fold && load.rule.fold->fills_flag);
  }

  Changes ChangesOf(const Manifest& load) {
    return UsesLanding(load) ? ChangesInTable(load, QuotePath(LandingPath(load)), LandingFilter(load))
                             : ChangesInFiles(load);
  }

  // For a load that neither folds nor replaces another. Without a `fence` the statement is not guarded.
  std::string PlainWrite(const Manifest& load, const std::string& fence) {
    if (load.rule.mode == Mode::kAppend) return CopyStatement(load, QuotePath(path_));
    return WriteStatement(load, Guarded(ChangesOf(load), load.rows, fence), QuotePath(path_));
  }

  Outcome Write(const Manifest& load, const std::optional<Replacement>& replacement) {
    if (memory_) {
      PrepareColumns(load);
      return {.counts = WriteInline(catalog_, path_, load, *memory_)};
    }
    if (load.number == 1) store().Put(LedgerFolder() + kUsedSuffix, "");
    Journal journal = JournalOf(load);
    return journal.Apply([&] { return PrepareWrite(load, replacement, journal); },
                         [&](const Statement& statement, bool may_be_repeat) {
                           const Counts counts = load.rule.fold ? journal.Forecast().value()
                                                 : replacement  ? RebuildFor(*replacement).Count(info_->columns)
                                                                : CountsOfWrite(load, statement, may_be_repeat);
                           CheckCounts(load.rule, counts, name_);
                           return counts;
                         });
  }

  // Empty when there is nothing to write.
  std::string PrepareWrite(const Manifest& load, const std::optional<Replacement>& replacement, Journal& journal) {
    PrepareColumns(load);
    if (!HasWrite(load)) return "";
    if (const std::string changed = FirstChangedFile(catalog_.tree(), load); !changed.empty()) {
      Fail(ErrorKind::kRefused, "{}: {} has changed or is gone since the load was sealed", name_, changed);
    }
    if (UsesLanding(load)) FillLanding(load);
    const std::optional<Rebuild> rebuild =
        replacement.transform([&](const Replacement& swap) { return RebuildFor(swap); });
    if (!load.rule.fold)
      return rebuild ? rebuild->Sql(info_->columns, journal.fence()) : PlainWrite(load, journal.fence());
    const FoldWrite fold(path_, load, ChangesOf(load), rebuild ? &*rebuild : nullptr, info_->columns);
    try {
      fold.RunFirstSteps(catalog_, journal);
    } catch (const Error&) {
      // Another run may have ended the load and taken its fence away, which the journal is about to find.
      if (!journal.HasEnded()) throw;
    }
    return fold.WriteStatement(journal.fence());
  }

  // The statements of a dry run, which has staged nothing.
  Names ExplainWrites(const Manifest& load, const Changes& changes, const Rebuild* rebuild) {
    Names columns = info_ ? info_->columns : Names();
    for (const FieldPtr& field : info_ ? MissingColumns(path_, *info_, load.columns->fields()) : load.columns->fields())
      columns.push_back(field->name());
    if (!load.rule.fold)
      return {rebuild != nullptr ? rebuild->Sql(columns, "") : WriteStatement(load, changes, QuotePath(path_))};
    const FoldWrite fold(path_, load, changes, rebuild, columns);
    Names writes = {fold.HideStatement(""), fold.WriteStatement("")};
    std::erase(writes, "");
    return writes;
  }

  Counts CountsOfWrite(const Manifest& load, const Statement& statement, bool may_be_repeat) const {
    const Counts counts = CountsOf(load.rule, load.rows, statement);
    const bool says_nothing = statement.rows.empty() || (may_be_repeat && counts.inserted + counts.updated == 0);
    if (says_nothing && load.rule.key.empty()) return CountsOf(load.rule, load.rows, Statement());
    if (says_nothing)
      Warn("{}: load {} has landed, but the warehouse's counts for it may be lost, and its rows then count as skipped",
           name_, load.load_id);
    if (statement.Count("num_updated_rows") > counts.updated)
      Warn("{} holds some keys more than once, and every copy was updated", name_);
    return counts;
  }

  Names ExplainSetUp(const Manifest& load) {
    Names statements;
    const auto add_table = [&](const Names& path, const std::optional<TableInfo>& table,
                               const arrow::FieldVector& fields, const std::function<std::string()>& create) {
      if (table) {
        std::ranges::move(AddColumnsStatements(path, *table, MissingColumns(path, *table, fields)),
                          std::back_inserter(statements));
        return;
      }
      if (!catalog_.SchemaExists(ParentOf(path))) statements.push_back(catalog_.CreateSchemaStatement(ParentOf(path)));
      statements.push_back(create());
    };
    // Without the home's property: the home is not made yet, and a later run would take it for lost.
    add_table(path_, info_, load.columns->fields(), [&] { return CreateStatement(*load.columns, load.rule, ""); });
    if (std::string sql = info_ ? DeletionVectorsStatement(path_, *info_, load.rule) : ""; !sql.empty())
      statements.push_back(std::move(sql));
    for (const auto& [path, fields] : SideTables(load))
      add_table(path, catalog_.Describe(path), fields,
                [&] { return CreateTableStatement(path, arrow::Schema(fields)); });
    return statements;
  }

  Catalog& catalog_;
  const Names path_;
  const std::string name_;
  std::optional<TableInfo> info_;
  std::string open_home_;
  std::unique_ptr<Store> memory_;  // Takes the volume's place when none may be used.
};

}  // namespace

std::unique_ptr<Table> OpenUnityTable(Catalog& catalog, const TableName& name) {
  return std::make_unique<UnityTable>(catalog, name);
}

}  // namespace lakeload::databricks
