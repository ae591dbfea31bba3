#include "destination/lake/lake.h"

#include "base/text.h"
#include "destination/lake/lake_table.h"

namespace lakeload {
namespace {

class Lake : public Destination {
 public:
  Lake(std::shared_ptr<Store> store, int64_t memory_bytes) : store_(std::move(store)), memory_bytes_(memory_bytes) {}

  std::string Describe() const override { return store_->Locate(""); }

  std::vector<TableName> ListTables() override {
    std::vector<TableName> tables;
    for (const std::string& schema : store_->List("")) {
      for (const std::string& name : store_->List(schema)) {
        if (HoldsTable(std::format("{}/{}", schema, name))) tables.push_back({schema, name});
      }
    }
    return tables;
  }

  // New tables are named in lower case, as in Unity Catalog. Others' tables are found as they are spelled.
  std::unique_ptr<Table> OpenTable(const TableName& name) override {
    std::string folder = name.schema + "/" + name.name;
    if (folder != Lower(folder) && !HoldsTable(folder)) folder = Lower(folder);
    return OpenLakeTable(*store_, std::move(folder), name.ToString(), memory_bytes_);
  }

 private:
  bool HoldsTable(const std::string& folder) {
    return std::ranges::any_of(store_->List(folder + "/_delta_log"),
                               [](const std::string& name) { return IsDigit(name[0]); });
  }

  std::shared_ptr<Store> store_;
  int64_t memory_bytes_;
};

}  // namespace

std::unique_ptr<Destination> OpenLake(std::shared_ptr<Store> store, int64_t memory_bytes) {
  return std::make_unique<Lake>(std::move(store), memory_bytes);
}

}  // namespace lakeload
