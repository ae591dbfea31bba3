#include "destination/databricks/check.h"

#include <set>

#include "base/error.h"
#include "base/ids.h"
#include "cloud/buckets.h"
#include "destination/databricks/sql_text.h"
#include "destination/databricks/staging.h"

namespace lakeload::databricks {
namespace {

constexpr int kLongAutoStopMinutes = 15;

enum class Presence : uint8_t { kPresent, kAbsent, kHidden };

class Checker {
 public:
  explicit Checker(Catalog& catalog) : catalog_(catalog), probe_("lakeload_check_" + NewUuid().substr(0, 8)) {}

  std::vector<Finding> Check(const std::vector<TableName>& tables, const Names& sources) && {
    try {
      CheckCredentials();
      CheckWarehouse();
      for (const TableName& table : tables) CheckTable(table);
      for (const std::string& source : sources) {
        if (IsVolumePath(source)) CheckSource(source);
      }
      CheckAudit();
    } catch (const Error& error) {
      findings_.push_back({Finding::Level::kProblem, error.what()});
    }
    return std::move(findings_);
  }

 private:
  void Pass(std::string text) { findings_.push_back({.text = std::move(text)}); }
  void Caution(std::string text) { findings_.push_back({Finding::Level::kWarning, std::move(text)}); }
  void Lack(std::string text, Names remedy) {
    findings_.push_back({Finding::Level::kProblem, std::move(text), std::move(remedy)});
  }
  std::string Grant(std::string_view privileges, std::string_view kind, const Names& object) const {
    return GrantStatement(privileges, kind, object, principal_);
  }

  // False if a privilege is missing. Any other failure is thrown.
  static bool IsAllowed(const std::function<void()>& step) {
    try {
      step();
      return true;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kDenied) throw;
      return false;
    }
  }

  bool MayCreate(const std::string& sql, std::string_view kind, const Names& path) {
    return IsAllowed([&] {
      catalog_.warehouse().Run(sql, "create " + Join(path, "."));
      catalog_.warehouse().Run(std::format("DROP {} IF EXISTS {}", kind, QuotePath(path)), "drop " + Join(path, "."));
    });
  }

  void CheckCredentials() {
    principal_ = catalog_.workspace().Principal();
    const Connection& connection = catalog_.workspace().connection();
    Pass(std::format("{} knows the credentials, as {}", connection.host, principal_));
    if (!connection.token.empty()) {
      Caution(
          "a personal access token expires, and ends with its owner's account. For scheduled loads use a service "
          "principal: DATABRICKS_CLIENT_ID and DATABRICKS_CLIENT_SECRET");
    }
  }

  void CheckWarehouse() {
    const Json warehouse = catalog_.warehouse().Describe();
    const auto name = MemberOr<std::string>(warehouse, "name", "");
    catalog_.warehouse().Run("SELECT 1", "use the SQL warehouse " + name);
    Pass(std::format("the SQL warehouse \"{}\" runs statements", name));
    if (const int minutes = MemberOr(warehouse, "auto_stop_mins", 0); minutes == 0 || minutes > kLongAutoStopMinutes) {
      Caution(std::format(
          "the warehouse {}, and is paid for while it idles. For a nightly load, set its auto stop to 10 minutes or "
          "less",
          minutes == 0 ? "never stops by itself" : std::format("runs on for {} minutes after a load", minutes)));
    }
  }

  bool MayUseCatalog(const std::string& name) {
    const auto [known, is_new] = catalogs_.try_emplace(name);
    if (!is_new) return known->second;
    known->second =
        IsAllowed([&] { catalog_.warehouse().Run("USE CATALOG " + QuoteName(name), "use the catalog " + name); });
    if (known->second) {
      Pass(std::format("the catalog {} may be used", name));
    } else {
      Lack(std::format("the catalog {} may not be used, so nothing in it can be tried", name),
           {Grant("USE CATALOG", "CATALOG", {name})});
    }
    return known->second;
  }

  // Absent means that it may be created, and so owned. Hidden covers whatever an admin must see to.
  Presence SchemaPresence(const Names& schema) {
    const auto [known, is_new] = schemas_.try_emplace(schema, Presence::kHidden);
    if (!is_new) return known->second;
    const std::string name = Join(schema, ".");
    const Names probe = {schema[0], probe_};
    bool exists = false;
    const bool is_visible = MayUseCatalog(schema[0]) && IsAllowed([&] { exists = catalog_.SchemaExists(schema); });
    if (is_visible && exists) {
      Pass(std::format("the schema {} may be used", name));
      known->second = Presence::kPresent;
    } else if (is_visible && MayCreate("CREATE SCHEMA IF NOT EXISTS " + QuotePath(probe), "SCHEMA", probe)) {
      Pass(std::format("the schema {} may be created, with all that goes in it", name));
      known->second = Presence::kAbsent;
    } else {
      Lack(std::format("the schema {} {}", name,
                       is_visible ? "does not exist, and may not be created" : "may not be used"),
           {catalog_.CreateSchemaStatement(schema), Grant("USE SCHEMA", "SCHEMA", schema)});
    }
    return known->second;
  }

  // A load goes on without it.
  void CheckAudit() {
    const std::string schema = catalog_.options().run.AuditSchema();
    if (schema.empty()) return;
    const size_t before = findings_.size();
    CheckRows(AuditTableIn(schema));
    for (Finding& finding : findings_ | std::views::drop(before)) {
      if (finding.level != Finding::Level::kProblem) continue;
      finding.level = Finding::Level::kWarning;
      finding.text += ", so loads would not be audited";
    }
  }

  // Gives the table, if it exists and may be seen.
  std::optional<TableInfo> CheckRows(const TableName& table) {
    const Names path = catalog_.PathOf({table.schema, table.name.empty() ? probe_ : table.name});
    const Names schema = ParentOf(path);
    const std::string name = table.name.empty() ? "a table in " + Join(schema, ".") : Join(path, ".");
    const std::string grant_rows = Grant("SELECT, MODIFY", "TABLE", path);
    const Names probe = {path[0], path[1], probe_};
    const Presence presence = SchemaPresence(schema);
    std::optional<TableInfo> info;
    if (presence == Presence::kHidden) {
      Names remedy = {Grant("CREATE TABLE", "SCHEMA", schema)};
      if (!table.name.empty()) remedy.push_back("-- If the table exists already: " + grant_rows);
      Lack(name + " cannot be tried", remedy);
    } else if (presence == Presence::kPresent) {
      if (!IsAllowed([&] { info = catalog_.Describe(path); }) ||
          (info && catalog_.warehouse().Try(std::format("DELETE FROM {} WHERE false", QuotePath(path))).was_denied())) {
        Lack(name + " may not be read and written", {grant_rows});
      } else if (info && !info->kind.empty()) {
        Lack(std::format("{} is a {}, but lakeload loads Delta tables", name, info->kind), {});
      } else if (info) {
        Pass(name + " may be read and written");
      } else if (!creatable_.contains(schema) &&
                 !MayCreate(std::format("CREATE TABLE IF NOT EXISTS {} (id INT) USING DELTA", QuotePath(probe)),
                            "TABLE", probe)) {
        Lack(name + " may not be created", {Grant("CREATE TABLE", "SCHEMA", schema)});
      } else {
        creatable_.insert(schema);
        Pass(name + " may be created");
      }
    }
    return info;
  }

  void CheckTable(const TableName& table) {
    std::optional<TableInfo> info = CheckRows(table);
    StagingPlace place = StagingPlace::For(catalog_, ParentOf(catalog_.PathOf({table.schema, probe_})));
    if (info && info->properties.contains(kHomeProperty)) {
      place.root = info->properties[kHomeProperty].get<std::string>();
      if (place.bucket_url.empty() || !place.root.starts_with(place.bucket_url)) place.bucket_url = place.root;
    }
    if (cloud::IsBucketUrl(place.root)) {
      if (buckets_.insert(place.bucket_url).second) CheckBucket(place);
    } else if (volumes_.insert(VolumeOf(place.root)).second) {
      CheckStaging(place);
    }
  }

  void CheckBucket(const StagingPlace& place) {
    const std::string file = std::format("{}/{}.txt", place.root, probe_);
    try {
      Claim(catalog_.store(), file, probe_);
    } catch (const Error& error) {
      return Lack(error.what(), {});
    }
    const std::string obstacle = ObstacleToReadingText(catalog_, file);
    catalog_.store().Delete(file);
    if (obstacle.empty()) return Pass(place.bucket_url + " may be written from here, and read by the warehouse");
    Lack(std::format("the warehouse cannot read in {} ({})", place.bucket_url, obstacle),
         place.LocationStatements(principal_));
  }

  void CheckStaging(const StagingPlace& place) {
    const Names volume = VolumeOf(place.root);
    const std::string name = "the staging volume " + Join(volume, ".");
    const std::string grant = Grant("READ VOLUME, WRITE VOLUME", "VOLUME", volume);
    const Names create = {place.CreateVolumeStatement(), grant};
    const Presence presence = SchemaPresence(ParentOf(volume));
    if (presence == Presence::kHidden) return Lack(name + " cannot be tried", create);
    if (presence == Presence::kAbsent) return;
    try {
      const std::string file = std::format("/Volumes/{}/{}", Join(volume, "/"), probe_);
      const bool is_allowed = IsAllowed([&] {
        Claim(catalog_.store(), file, probe_);
        catalog_.store().Delete(file);
      });
      return is_allowed ? Pass(name + " may be read and written")
                        : Lack(name + " may not be read and written", {grant});
    } catch (const NoSuchVolume&) {
      const Names probe = {volume[0], volume[1], probe_};
      const Statement made =
          catalog_.warehouse().Try(StagingPlace{"/Volumes/" + Join(probe, "/")}.CreateVolumeStatement());
      if (!made.succeeded())
        return Lack(std::format("{} does not exist, and may not be created{}", name,
                                made.was_denied() ? "" : ": " + made.message),
                    create);
      catalog_.warehouse().Run("DROP VOLUME IF EXISTS " + QuotePath(probe), "drop " + Join(probe, "."));
      Pass(name + " may be created");
    }
  }

  void CheckSource(const std::string& source) {
    const Names volume = VolumeOf(source);
    if (!source_volumes_.insert(volume).second) return;
    const std::string name = "the source's volume " + Join(volume, ".");
    if (IsAllowed([&] { catalog_.tree().List("/Volumes/" + Join(volume, "/")); })) return Pass(name + " may be read");
    Lack(name + " may not be read",
         {Grant("USE CATALOG", "CATALOG", {volume[0]}), Grant("USE SCHEMA", "SCHEMA", ParentOf(volume)),
          Grant("READ VOLUME", "VOLUME", volume)});
  }

  Catalog& catalog_;
  const std::string probe_;
  std::string principal_;
  std::vector<Finding> findings_;
  std::map<std::string, bool> catalogs_;
  std::map<Names, Presence> schemas_;
  std::set<Names> creatable_;  // Schemas in which tables may be.
  std::set<Names> volumes_;
  std::set<std::string> buckets_;
  std::set<Names> source_volumes_;
};

}  // namespace

std::vector<Finding> CheckAccess(Catalog& catalog, const std::vector<TableName>& tables, const Names& sources) {
  return Checker(catalog).Check(tables, sources);
}

}  // namespace lakeload::databricks
