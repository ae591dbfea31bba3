#include "destination/databricks/table_site.h"

#include "base/error.h"
#include "base/log.h"
#include "cloud/buckets.h"
#include "destination/databricks/fold_sql.h"
#include "destination/databricks/sql_text.h"
#include "destination/databricks/staging.h"
#include "destination/databricks/table_sql.h"
#include "store/memory_store.h"

namespace lakeload::databricks {
namespace {

constexpr const char* kUsedSuffix = ".used";

}  // namespace

bool HasWrite(const Manifest& load) {
  return load.rows > 0 || load.replaces != 0 || load.rule.replaces_table() || load.sweeps() ||
         (load.rule.fold && load.rule.fold->fills_flag);
}

std::string TableSite::CreateStatement(const arrow::Schema& schema, const WriteRule& rule,
                                       const std::string& home) const {
  std::map<std::string, std::string> properties = {{kCreatedProperty, "true"}};
  if (!memory_ && !home.empty()) properties[kHomeProperty] = home;
  return CreateTableStatement(path_, schema, rule, std::move(properties));
}

void TableSite::PrepareColumns(const Manifest& load) {
  Refresh();
  if (!info_ || info_->id != load.table_id)
    Fail(ErrorKind::kRetry, "{} was dropped during the load. Run again to load it afresh", name_);
  info_ = AddColumns(catalog_, path_, *info_, load.columns->fields());
}

std::string TableSite::Home() {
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

LedgerPlace TableSite::PlaceOfLedger() {
  const std::string folder = LedgerFolder();
  return {store(), folder, /*outlives_run=*/!memory_, /*was_used=*/store().Get(folder + kUsedSuffix).has_value()};
}

void TableSite::MarkLedgerUsed() { store().Put(LedgerFolder() + kUsedSuffix, ""); }

std::vector<std::pair<Names, arrow::FieldVector>> TableSite::SideTables(const Manifest& load) const {
  std::vector<std::pair<Names, arrow::FieldVector>> tables;
  if (UsesLanding(load)) tables.emplace_back(LandingPath(load), LandingFields(load));
  if (load.rule.fold && load.rule.fold->has_hidden && HasWrite(load) && info_)
    tables.emplace_back(HiddenTablePath(path_, info_->id), HiddenFields(load));
  return tables;
}

Changes TableSite::ChangesOf(const Manifest& load) const {
  return UsesLanding(load) ? ChangesInTable(load, QuotePath(LandingPath(load)), LandingFilter(load))
                           : ChangesInFiles(load);
}

}  // namespace lakeload::databricks
