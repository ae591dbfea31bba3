#include "delta/commit.h"

#include <algorithm>
#include <set>

#include "base/clock.h"
#include "base/error.h"
#include "base/ids.h"
#include "delta/features.h"

namespace lakeload::delta {
namespace {

constexpr const char* kRowTrackingDomain = "delta.rowTracking";
constexpr const char* kHighestRowId = "rowIdHighWaterMark";

// Takes a transaction past the commits that got in ahead of it.
class Committer {
 public:
  Committer(const Log& log, int64_t base_version, const Transaction& transaction)
      : log_(log), base_version_(base_version), transaction_(transaction) {
    for (const AddFile& file : transaction.removed) removed_paths_.insert(file.path());
    const std::optional<Snapshot>& table = log.latest();
    if (!table) return;
    has_timestamps_ = table->Lists("inCommitTimestamp") && table->IsEnabled("delta.enableInCommitTimestamps");
    tracks_rows_ = table->Lists("rowTracking") && !table->IsEnabled("delta.rowTrackingSuspended");
    highest_row_id_ = MemberOr<int64_t>(table->DomainSettings(kRowTrackingDomain), kHighestRowId, -1);
  }

  std::optional<int64_t> Run() {
    int64_t newest = -1;
    for (int64_t version = base_version_ + 1;; ++version) {
      // A number whose commit has been cleaned up could be claimed again, so the claim alone does not show it free.
      if (newest < version) newest = ListLog(log_.store(), log_.log_folder(), version).newest_version;
      if (newest < version) {
        if (log_.WasDropped()) return std::nullopt;
        if (Claim(log_.store(), log_.CommitPath(version), TextAt(version))) return Confirm(version);
      }
      const std::optional<std::vector<Json>> winner = log_.ReadCommit(version);
      if (!winner || !std::ranges::all_of(*winner, [&](const Json& action) { return TryToFollow(action); }))
        return std::nullopt;
    }
  }

 private:
  // False when the action conflicts.
  bool TryToFollow(const Json& action) {
    const auto has = [&](const char* kind) { return action.contains(kind) && !action[kind].is_null(); };
    if (has("protocol") || has("metaData")) return false;
    if (has("txn")) return !transaction_.app_versions.contains(MemberOr<std::string>(action["txn"], "appId", ""));
    if (has("domainMetadata")) {
      const auto domain = MemberOr<std::string>(action["domainMetadata"], "domain", "");
      if (domain == kRowTrackingDomain) {
        const Json settings = Json::parse(action["domainMetadata"].at("configuration").get<std::string>());
        highest_row_id_ = std::max(highest_row_id_, MemberOr<int64_t>(settings, kHighestRowId, -1));
      }
      // New files need statistics for the clustering columns.
      return domain != kClusteringDomain;
    }
    if (!has("add") && !has("remove")) return true;
    const Json& file = action[has("add") ? "add" : "remove"];
    if (removed_paths_.contains(PercentDecode(MemberOr<std::string>(file, "path", "")))) return false;
    // Rows added meanwhile may hold keys of ours, so appends count too. Rows that only moved do not.
    return !(transaction_.read_table && transaction_.changes_data && MemberOr(file, "dataChange", true));
  }

  Json InfoAt(int64_t version) const {
    Json info = {{"timestamp", NowMillis()},
                 {"operation", transaction_.operation},
                 {"operationParameters", transaction_.parameters},
                 {"isBlindAppend", !transaction_.read_table && transaction_.removed.empty()},
                 {"engineInfo", "lakeload/" LAKELOAD_VERSION},
                 // Makes the text unique, so that a commit of unknown outcome can be recognised.
                 {"txnId", NewUuid()}};
    if (has_timestamps_) {
      const std::optional<std::vector<Json>> previous = log_.ReadCommit(version - 1);
      const Json previous_info = previous ? CommitInfoOf(*previous) : Json();
      const int64_t time = std::max(NowMillis(), MemberOr<int64_t>(previous_info, "inCommitTimestamp", 0) + 1);
      info["timestamp"] = time;
      info["inCommitTimestamp"] = time;
    }
    // Rows that are updated or copied get new ids.
    if (tracks_rows_) info["tags"] = {{"delta.rowTracking.preserved", "false"}};
    if (base_version_ >= 0) info["readVersion"] = base_version_;
    if (!transaction_.note.is_null()) info["lakeload"] = transaction_.note;
    return info;
  }

  int64_t RowIdsNeededBy(const AddFile& file) const {
    const int64_t rows = file.RecordedRows();
    if (rows < 0) {
      Fail(ErrorKind::kRefused,
           "{} uses the Delta feature rowTracking, and its log has no count of the rows in {}. Rebuild the table with "
           "--full-refresh",
           log_.store().Locate(log_.folder()), file.path());
    }
    return rows;
  }

  std::string TextAt(int64_t version) const {
    std::string text;
    const auto add_line = [&](const char* kind, const Json& body) {
      if (!body.is_null()) text += std::format("{{\"{}\":{}}}\n", kind, Dump(body));
    };
    const auto add_file_line = [&](const char* kind, Json body, bool changes_data) {
      body["dataChange"] = changes_data;
      add_line(kind, body);
    };
    add_line("commitInfo", InfoAt(version));
    add_line("protocol", transaction_.protocol);
    add_line("metaData", transaction_.metadata);
    // With no lastUpdated, no retention setting ever expires the record.
    for (const auto& [app_id, number] : transaction_.app_versions)
      add_line("txn", {{"appId", app_id}, {"version", number}});
    for (const AddFile& file : transaction_.removed) add_file_line("remove", file.Removal(), transaction_.changes_data);
    int64_t highest_row_id = highest_row_id_;
    for (const AddFile& file : transaction_.added) {
      Json add = file.action();
      if (tracks_rows_ && MemberOr(add, "baseRowId", Json()).is_null()) {
        add["baseRowId"] = highest_row_id + 1;
        highest_row_id += RowIdsNeededBy(file);
      }
      if (tracks_rows_ && MemberOr(add, "defaultRowCommitVersion", Json()).is_null())
        add["defaultRowCommitVersion"] = version;
      add_file_line("add", std::move(add), transaction_.changes_data);
    }
    for (const Json& file : transaction_.change_files) add_file_line("cdc", file, false);
    if (highest_row_id > highest_row_id_) {
      add_line("domainMetadata", {{"domain", kRowTrackingDomain},
                                  {"configuration", Dump({{kHighestRowId, highest_row_id}})},
                                  {"removed", false}});
    }
    return text;
  }

  // Whether the commits around this one have been cleaned up, as they are when a later checkpoint stands for them.
  bool IsStranded(int64_t version) const {
    const LogListing listing = ListLog(log_.store(), log_.log_folder(), version);
    const auto later = listing.checkpoints.upper_bound(version);
    if (later == listing.checkpoints.end()) return false;
    const bool starts_log = version == 0 || listing.checkpoints.contains(version);
    for (int64_t other = starts_log ? version : version - 1; other < later->first; ++other) {
      if (!log_.store().Get(log_.CommitPath(other))) return true;
    }
    return false;
  }

  // Nothing can lock a log between the look at it and the claim, however long that takes.
  std::optional<int64_t> Confirm(int64_t version) const {
    const bool was_dropped = log_.WasDropped();
    if (!was_dropped && !IsStranded(version)) return version;
    log_.store().Delete(log_.CommitPath(version));
    // A change of settings alone, once planned again, shows whether it is still needed.
    if (was_dropped || (transaction_.added.empty() && transaction_.app_versions.empty())) return std::nullopt;
    // The cleanup came either before the claim, which is then void, or after it, and the checkpoint holds the commit.
    Log now(log_.store(), log_.folder());
    now.Refresh();
    for (const auto& [app_id, number] : transaction_.app_versions) {
      if (!now.latest() || now.latest()->TransactionVersion(app_id) < number) return std::nullopt;
    }
    Fail(ErrorKind::kRetry, "the log of {} was cleaned up during a commit, which may or may not have landed. Run again",
         log_.store().Locate(log_.folder()));
  }

  const Log& log_;
  int64_t base_version_;
  const Transaction& transaction_;
  std::set<std::string> removed_paths_;
  bool has_timestamps_ = false;
  bool tracks_rows_ = false;
  int64_t highest_row_id_ = -1;
};

}  // namespace

std::optional<int64_t> Commit(const Log& log, int64_t base_version, const Transaction& transaction) {
  return Committer(log, base_version, transaction).Run();
}

}  // namespace lakeload::delta
