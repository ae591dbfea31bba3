#include "destination/lake/vacuum.h"

#include <filesystem>

#include <re2/re2.h>

#include "base/error.h"
#include "base/ids.h"
#include "base/threads.h"
#include "delta/deletion_vector.h"
#include "delta/metadata.h"

namespace lakeload {
namespace {

constexpr std::string_view kVacuumNotices = "_lakeload/vacuums";
constexpr int kNoticeFormat = 1;
constexpr int kFilesDeletedAtOnce = 8;

std::string BaseName(const std::string& path) { return path.substr(path.rfind('/') + 1); }

// Where Hadoop keeps a local file's checksum.
std::string ChecksumPath(const std::string& path) {
  return std::format("{}.{}.crc", path.substr(0, path.rfind('/') + 1), BaseName(path));
}

// Judges files, by their paths from the table's folder, against one look at the ledger and the log.
class VacuumJudge {
 public:
  VacuumJudge(const delta::Log& log, const VacuumCutoffs& cutoffs, const StagedPaths& staged)
      : log_(log), cutoffs_(cutoffs), expired_(staged.expired) {
    const delta::Snapshot& table = log.latest().value();
    is_partitioned_ = !delta::PartitionColumnsOf(table.metadata).empty();
    for (const std::string& path : staged.retained) Need(path);
    for (const auto& [key, file] : table.files) Weigh(file.action(), /*is_needed=*/true);
    for (const auto& [key, removal] : log.Tombstones()) WeighRemoval(removal);
    if (cutoffs.outlasts_tombstones) WeighRecentCommits();
  }

  bool Condemns(const std::string& path, int64_t modified_ms) const {
    if (needed_.contains(path) || names_needed_anywhere_.contains(BaseName(path))) return false;
    if (expired_.contains(path)) return true;
    // Through a link, a needed file can lie under another path than the log gives.
    if (modified_ms > cutoffs_.abandoned_ms || needed_names_.contains(BaseName(path))) return false;
    if (path.starts_with("_change_data/") && modified_ms > cutoffs_.removed_ms) return false;
    return IsLeftover(path);
  }

 private:
  void Need(const std::string& path) {
    const bool is_absolute = path.starts_with('/') || path.starts_with("../") || path.contains(":/");
    (is_absolute ? names_needed_anywhere_ : needed_names_).insert(BaseName(path));
    needed_.insert(path);
  }

  void Weigh(const Json& action, bool is_needed) {
    Names paths = {PercentDecode(action.at("path").get<std::string>())};
    const Json vector = MemberOr(action, "deletionVector", Json());
    if (const std::optional<std::string> path = delta::DeletionVectorPath(log_, vector)) {
      paths.push_back(*path);
    } else if (MemberOr<std::string>(vector, "storageType", "") == "p") {
      paths.push_back(PercentDecode(vector.at("pathOrInlineDv").get<std::string>()));
    }
    for (const std::string& path : paths) {
      const std::string plain = std::filesystem::path(path).lexically_normal();
      if (is_needed) {
        Need(plain);
      } else {
        expired_.insert(plain);
      }
    }
  }

  void WeighRemoval(const Json& removal) {
    Weigh(removal, MemberOr<int64_t>(removal, "deletionTimestamp", 0) > cutoffs_.removed_ms);
  }

  void WeighRecentCommits() {
    for (int64_t version = log_.latest()->version; version >= 0; --version) {
      const std::optional<std::vector<Json>> actions = log_.ReadCommit(version);
      if (!actions) return;
      for (const Json& action : *actions) {
        if (const Json removal = MemberOr(action, "remove", Json()); !removal.is_null()) WeighRemoval(removal);
      }
      if (MemberOr(delta::CommitInfoOf(*actions), "timestamp", INT64_MAX) <= cutoffs_.removed_ms) return;
    }
  }

  bool IsHidden(const std::string& name) const {
    return (name.starts_with('_') || name.starts_with('.')) && !(is_partitioned_ && name.contains('='));
  }

  // Whether a Delta writer could have left it. Anything else is someone's own.
  bool IsLeftover(const std::string& path) const {
    static const re2::RE2 data(R"(.*\.parquet|deletion_vector_.*\.bin)");
    static const re2::RE2 draft(R"((_delta_log|_lakeload/[^/]+)/\.[0-9a-f-]{36}\.tmp)");
    if (path.starts_with(std::format("{}/", kVacuumNotices)) || re2::RE2::FullMatch(path, draft)) return true;
    const Names steps = Split(path, '/');
    const bool is_in_known_folder = steps[0] == "_change_data" || steps[0] == delta::kDeletionVectorFolder;
    return re2::RE2::FullMatch(steps.back(), data) &&
           std::ranges::none_of(steps | std::views::drop(is_in_known_folder ? 1 : 0),
                                [&](const std::string& step) { return IsHidden(step); });
  }

  const delta::Log& log_;
  const VacuumCutoffs& cutoffs_;
  bool is_partitioned_ = false;
  std::set<std::string> needed_;
  std::set<std::string> needed_names_;
  std::set<std::string> names_needed_anywhere_;  // An absolute path may lead into this very folder.
  std::set<std::string> expired_;
};

// By their paths from the table's folder, and without those of any table that lies inside it.
std::vector<Store::Object> OwnFiles(const delta::Log& log, std::vector<Store::Object> files) {
  std::set<std::string> inner_tables;
  for (Store::Object& file : files) {
    file.path.erase(0, log.folder().size() + 1);
    if (const size_t at = file.path.find("/_delta_log/"); at != std::string::npos)
      inner_tables.insert(file.path.substr(0, at + 1));
  }
  std::erase_if(files, [&](const Store::Object& file) {
    return std::ranges::any_of(inner_tables, [&](const std::string& folder) { return file.path.starts_with(folder); });
  });
  return files;
}

std::string NoticeOf(const std::vector<Store::Object>& files) {
  std::string text = Dump({{"format", kNoticeFormat}});
  for (const Store::Object& file : files) text += '\n' + file.path;
  return text;
}

// Empty if the notice is gone. One that does not start with its format has format 1.
Names PathsInNotice(Store& store, const std::string& notice) {
  Names lines = Split(store.Get(notice).value_or(""), '\n');
  if (lines.empty()) return lines;
  const Json format = MemberOr(Json::parse(lines.front(), nullptr, /*allow_exceptions=*/false), "format", Json());
  if (format.is_null()) return lines;
  if (format != kNoticeFormat) {
    Fail(ErrorKind::kRefused, "the vacuum's list {} has format {}, and this lakeload knows up to {}. Upgrade lakeload",
         store.Locate(notice), Excerpt(Dump(format)), kNoticeFormat);
  }
  lines.erase(lines.begin());
  return lines;
}

}  // namespace

void Vacuum(delta::Log& log, const std::vector<Store::Object>& files, const VacuumCutoffs& cutoffs,
            const std::function<StagedPaths()>& read_ledger, bool dry_run, UpkeepReport& report) {
  const std::string id = log.latest()->id();
  std::vector<Store::Object> condemned = OwnFiles(log, files);
  std::set<std::string> checksums;
  for (const Store::Object& file : condemned) {
    if (file.path.ends_with(".crc")) checksums.insert(file.path);
  }
  // The ledger comes first: a load that is no longer pending there has by then left its files in the log.
  const auto judge_afresh = [&] {
    const StagedPaths staged = read_ledger();
    log.Refresh();
    if (!log.latest() || log.latest()->id() != id)
      Fail(ErrorKind::kRetry, "{} was dropped while it was being maintained", log.store().Locate(log.folder()));
    const VacuumJudge judge(log, cutoffs, staged);
    std::erase_if(condemned, [&](const Store::Object& file) {
      return staged.replacement_is_pending || !judge.Condemns(file.path, file.modified_ms);
    });
  };
  judge_afresh();
  if (!dry_run && !condemned.empty()) {
    const std::string notice = std::format("{}/{}/{}", log.folder(), kVacuumNotices, NewUuid());
    log.store().Put(notice, NoticeOf(condemned));
    judge_afresh();
    ParallelFor(condemned.size(), kFilesDeletedAtOnce, [&](size_t index) {
      const std::string& path = condemned[index].path;
      if (checksums.contains(ChecksumPath(path))) log.store().Delete(log.folder() + "/" + ChecksumPath(path));
      log.store().Delete(log.folder() + "/" + path);
    });
    log.store().Delete(notice);
  }
  report.deleted_files += std::ssize(condemned);
  for (const Store::Object& file : condemned) report.deleted_bytes += file.bytes;
}

std::set<std::string> FilesBeingVacuumed(const delta::Log& log) {
  const std::string folder = std::format("{}/{}", log.folder(), kVacuumNotices);
  std::set<std::string> paths;
  for (const std::string& name : log.store().List(folder)) {
    if (name.starts_with('.')) continue;
    for (std::string& path : PathsInNotice(log.store(), std::format("{}/{}", folder, name)))
      paths.insert(std::move(path));
  }
  return paths;
}

}  // namespace lakeload
