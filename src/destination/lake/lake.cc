#include "destination/lake/lake.h"

#include <map>
#include <mutex>

#include "base/error.h"
#include "base/ids.h"
#include "base/log.h"
#include "base/text.h"
#include "destination/lake/lake_table.h"
#include "destination/lake/records.h"

namespace lakeload {
namespace {

class Lake : public Destination {
 public:
  Lake(std::shared_ptr<Store> store, int64_t memory_bytes) : store_(std::move(store)), memory_bytes_(memory_bytes) {}

  std::string Describe() const override { return store_->Locate(""); }

  std::vector<Finding> Check(const std::vector<TableName>& tables, const Names& /*sources*/) override {
    std::vector<Finding> findings;
    const auto attempt = [&](const std::string& what, const std::function<void()>& step) {
      try {
        step();
        findings.push_back({.text = what});
      } catch (const Error& error) {
        findings.push_back({Finding::Level::kProblem, error.what()});
      }
    };
    attempt(Describe() + " takes durable, exclusive writes", [&] {
      const std::string probe = ".check-" + NewUuid();
      Claim(*store_, probe, probe);
      store_->Delete(probe);
    });
    for (const TableName& name : tables) {
      if (name.name.empty()) continue;
      attempt(name.ToString() + " can be loaded", [&] {
        const std::unique_ptr<Table> table = OpenTable(name);
        if (const std::optional<TableState> state = table->Refresh()) table->CheckWritable({}, *state->schema);
      });
    }
    return findings;
  }

  std::vector<TableListing> ListTables() override {
    std::vector<TableListing> tables;
    for (const std::string& schema : store_->List("")) {
      for (const std::string& name : store_->List(schema)) {
        if (HoldsTable(std::format("{}/{}", schema, name))) tables.push_back(ListingOf({schema, name}));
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

  void Record(const Records& records) override {
    // Loads that run side by side would only lose races against each other.
    const std::scoped_lock lock(records_mutex_);
    const std::string folder = Lower(records.table.schema + "/" + records.table.name);
    AddRecords(record_logs_.try_emplace(folder, *store_, folder).first->second, records, memory_bytes_);
  }

 private:
  TableListing ListingOf(const TableName& name) {
    try {
      const std::unique_ptr<Table> table = OpenTable(name);
      const std::optional<TableState> state = table->Refresh();
      if (state) return {name, table->CountRows(std::nullopt), state->version};
    } catch (const Error& error) {
      Warn("{}", error.what());
    }
    return {name};
  }

  bool HoldsTable(const std::string& folder) {
    return std::ranges::any_of(store_->List(folder + "/_delta_log"),
                               [](const std::string& name) { return IsDigit(name[0]); });
  }

  std::shared_ptr<Store> store_;
  int64_t memory_bytes_;
  std::mutex records_mutex_;
  std::map<std::string, delta::Log> record_logs_;
};

}  // namespace

std::unique_ptr<Destination> OpenLake(std::shared_ptr<Store> store, int64_t memory_bytes) {
  return std::make_unique<Lake>(std::move(store), memory_bytes);
}

}  // namespace lakeload
