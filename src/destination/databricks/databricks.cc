#include "destination/databricks/databricks.h"

#include "cloud/buckets.h"
#include "destination/databricks/catalog.h"
#include "destination/databricks/check.h"
#include "destination/databricks/records.h"
#include "destination/databricks/sql_text.h"
#include "destination/databricks/unity_table.h"

namespace lakeload::databricks {
namespace {

// A warehouse runs about ten statements at once, and others may be using it.
constexpr int kTablesAtOnce = 4;

class Databricks : public Destination {
 public:
  Databricks(const Options& options, const StoreWrapper& wrap_store)
      : catalog_(options, wrap_store), workspace_(catalog_.workspace()), connection_(workspace_.connection()) {}

  std::string Describe() const override {
    return std::format("databricks{}/{}", connection_.host.substr(connection_.host.find("://")), connection_.catalog);
  }
  std::string default_schema() const override {
    return connection_.schema.empty() ? std::string(kDefaultSchema) : connection_.schema;
  }
  bool speaks_sql() const override { return true; }
  int commit_width() const override { return kTablesAtOnce; }
  FileTree* TreeOf(const std::string& source) override {
    return IsVolumePath(source) || cloud::IsBucketUrl(source) ? &catalog_.tree() : nullptr;
  }

  std::vector<Finding> Check(const std::vector<TableName>& tables, const Names& sources) override {
    return CheckAccess(catalog_, tables, sources);
  }

  std::vector<TableListing> ListTables() override {
    const std::string sql = std::format(
        "SELECT table_schema, table_name FROM {}.information_schema.tables WHERE table_schema <> 'information_schema' "
        "ORDER BY 1, 2",
        QuoteName(catalog_.name()));
    std::vector<TableListing> tables;
    for (const Statement::Row& row : catalog_.warehouse().Run(sql, "list the tables of " + catalog_.name()).rows) {
      if (!row.at(1)->starts_with(kReservedPrefix)) tables.push_back({{row.at(0).value(), row.at(1).value()}});
    }
    return tables;
  }

  std::unique_ptr<Table> OpenTable(const TableName& name) override { return OpenUnityTable(catalog_, name); }

  void Record(const Records& records) override { MergeRecords(catalog_, records); }
  bool is_reachable() const override { return workspace_.is_reachable(); }

 private:
  Catalog catalog_;
  const Workspace& workspace_;
  const Connection& connection_;
};

}  // namespace

std::unique_ptr<Destination> Open(const Options& options, const StoreWrapper& wrap_store) {
  return std::make_unique<Databricks>(options, wrap_store);
}

}  // namespace lakeload::databricks
