#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "destination/databricks/volumes.h"
#include "destination/databricks/warehouse.h"
#include "model/names.h"
#include "model/types.h"

namespace lakeload::databricks {

// A table as Unity Catalog describes it.
struct TableInfo {
  std::string id;
  std::string kind;  // Empty for a Delta table that can be written; otherwise such as "VIEW".
  Names columns;     // All of them, in order.
  Names partitions;  // Those that it is partitioned by, in that order.
  Names computed;    // Those with a default, a generation expression or an identity.
  SchemaPtr schema;  // Those whose types lakeload has.
  std::map<std::string, std::string> other_types;  // The rest, by lower-case name.
  Json properties;
};

// What all the tables of one destination share. Safe from any thread.
class Catalog {
 public:
  // `options` must outlive it.
  Catalog(const Options& options, const StoreWrapper& wrap_store);

  const Options& options() const { return options_; }
  Workspace& workspace() { return workspace_; }
  Warehouse& warehouse() { return warehouse_; }
  FileTree& tree() { return *tree_; }
  Store& store() { return *store_; }

  // Asks the warehouse for its default, once, if the user named none.
  const std::string& name();
  // Catalog, schema and table, in lower case as Unity Catalog keeps them. Throws for a name that it does not allow.
  Names PathOf(const TableName& table);

  // Costs no statement, and does not start the warehouse.
  std::optional<TableInfo> Describe(const Names& path);
  // Throws, once, unless the warehouse exists and may be used.
  void RequireWarehouse();

  std::string CreateSchemaStatement(const Names& schema) const;
  // Runs a CREATE ... IF NOT EXISTS of the object at `path`, after making its schema if that is missing.
  void Create(const std::string& sql, const Names& path);
  bool SchemaExists(const Names& schema);

 private:
  const Options& options_;
  Workspace workspace_;
  Warehouse warehouse_;
  std::unique_ptr<FileTree> tree_;
  std::shared_ptr<Store> store_;
  std::mutex mutex_;
  std::string name_;
  bool warehouse_is_usable_ = false;
};

// The path without its last part.
inline Names ParentOf(const Names& path) { return {path.begin(), path.end() - 1}; }

}  // namespace lakeload::databricks
