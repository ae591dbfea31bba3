#include "destination/lake/compaction.h"

#include "base/clock.h"
#include "base/error.h"
#include "delta/data_writer.h"
#include "delta/features.h"
#include "destination/lake/row_sorter.h"

namespace lakeload {
namespace {

constexpr int64_t kCompactedBelowBytes = 32 << 20;
// Of the files that one commit replaces. It bounds the scratch space, and the work that a conflict undoes.
constexpr int64_t kCompactionRoundBytes = 1 << 30;
// Files are cut by the size of their rows in memory, so one that compresses well is full although it is small.
constexpr const char* kFullTag = "lakeload.full";

class Compaction {
 public:
  Compaction(delta::Log& log, const std::string& name, const CompactionRule& rule, int64_t memory_bytes)
      : log_(log), name_(name), rule_(rule), memory_bytes_(memory_bytes) {}

  // Files that come later are left for the next run, so that this one ends however busy the table is.
  void TakeStock() {
    log_.Refresh();
    in_stock_.clear();
    for (const auto& [key, file] : table().files) in_stock_.insert(key);
  }

  // The files to join, by partition, up to about `limit_bytes`.
  std::vector<delta::Files> Plan(int64_t limit_bytes) const {
    const delta::DataFiles data(log_, table().metadata);
    std::map<std::string, delta::Files> partitions;
    for (const delta::AddFile& file : table().LiveFiles()) {
      if (IsWanted(file)) partitions[data.PartitionOf(file)].push_back(file);
    }
    std::vector<delta::Files> groups;
    for (const auto& [partition, files] : partitions) {
      if (limit_bytes <= 0) break;
      if (files.size() == 1 && files[0].deletion_vector().is_null()) continue;
      delta::Files& group = groups.emplace_back();
      for (const delta::AddFile& file : files) {
        if (limit_bytes <= 0 && group.size() > 1) break;
        group.push_back(file);
        limit_bytes -= file.bytes();
      }
    }
    return groups;
  }

  // False after a conflict.
  bool Rewrite(const std::vector<delta::Files>& groups, UpkeepReport& report) {
    delta::CheckWritable(table(), name_, delta::Change::kMoveRows);
    delta::Transaction transaction{.operation = "OPTIMIZE", .read_table = true, .changes_data = false};
    const delta::DataFiles data(log_, table().metadata);
    delta::Drafts drafts(log_);
    for (const delta::Files& group : groups) {
      std::ranges::copy(group, std::back_inserter(transaction.removed));
      const delta::Files written = Join(data, group, drafts);
      for (const delta::AddFile& file : written) {
        Json action = file.action();
        if (&file != &written.back()) action["tags"][kFullTag] = "true";
        transaction.added.emplace_back(std::move(action));
      }
    }
    if (!drafts.Commit(table().version, transaction)) return false;
    for (const delta::AddFile& file : transaction.added) in_stock_.insert(file.key());
    report.compacted_files += std::ssize(transaction.removed);
    report.written_files += std::ssize(transaction.added);
    log_.Refresh();
    return true;
  }

 private:
  const delta::Snapshot& table() const {
    if (!log_.latest() || log_.latest()->id() != id_)
      Fail(ErrorKind::kRetry, "{} was dropped while it was being maintained", name_);
    return *log_.latest();
  }

  bool IsWanted(const delta::AddFile& file) const {
    if (!in_stock_.contains(file.key()) || (rule_.admits && !rule_.admits(table(), file))) return false;
    // Only the engine that has clustered a file may cluster it again.
    if (!MemberOr(file.action(), "clusteringProvider", Json()).is_null()) return false;
    return !file.deletion_vector().is_null() ||
           (file.bytes() < kCompactedBelowBytes && !MemberOr(file.action(), "tags", Json()).contains(kFullTag));
  }

  delta::Files Join(const delta::DataFiles& data, const delta::Files& group, delta::Drafts& drafts) const {
    const auto present = [&](Names names) {
      std::erase_if(names, [&](const std::string& name) { return !data.schema()->GetFieldByName(name); });
      return names;
    };
    const Names sort_by = present(rule_.clustering.empty() ? rule_.key : rule_.clustering);
    Names described = present(rule_.key);
    std::ranges::copy(present(rule_.clustering), std::back_inserter(described));
    delta::DataWriter writer(data, drafts, {.key = described});
    RowSorter sorter(sort_by, memory_bytes_);
    for (const delta::AddFile& file : group) {
      data.Read(file, data.schema(), [&](const BatchPtr& batch, int64_t /*first_row*/) {
        const BatchPtr rows = rule_.sift ? rule_.sift(batch) : batch;
        sort_by.empty() ? writer.Write(rows) : sorter.Add(rows);
      });
    }
    sorter.Finish([&](const BatchPtr& rows) { writer.Write(rows); });
    return writer.Finish();
  }

  delta::Log& log_;
  const std::string& name_;
  const CompactionRule& rule_;
  int64_t memory_bytes_;
  std::string id_ = log_.latest()->id();
  std::set<std::string> in_stock_;
};

}  // namespace

void Compact(delta::Log& log, const std::string& name, const CompactionRule& rule, const Upkeep& upkeep,
             UpkeepReport& report) {
  if (log.latest()->IsEnabled("delta.enableRowTracking")) {
    report.notes.emplace_back("not compacted, as that would change the row ids of the Delta feature rowTracking");
    return;
  }
  Compaction compaction(log, name, rule, upkeep.memory_bytes);
  compaction.TakeStock();
  if (upkeep.dry_run) {
    for (const delta::Files& group : compaction.Plan(INT64_MAX)) report.compacted_files += std::ssize(group);
    return;
  }
  Backoff backoff(4, std::chrono::milliseconds(50), std::chrono::seconds(1));
  for (std::vector<delta::Files> groups; !(groups = compaction.Plan(kCompactionRoundBytes)).empty();) {
    if (compaction.Rewrite(groups, report)) continue;
    if (!backoff.Wait()) {
      report.notes.emplace_back("compaction is left for the next run, as other writers kept changing the same files");
      return;
    }
    compaction.TakeStock();
  }
}

}  // namespace lakeload
