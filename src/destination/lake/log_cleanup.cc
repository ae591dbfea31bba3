#include "destination/lake/log_cleanup.h"

#include <re2/re2.h>

#include "delta/checkpoint_reader.h"
#include "delta/last_checkpoint.h"

namespace lakeload {
namespace {

struct LogEntry {
  int64_t version = 0;
  std::string suffix;        // What follows the version and its dot.
  bool is_checksum = false;  // Hadoop's, of the entry that has the same name.
  const Store::Object* file = nullptr;

  bool is_checkpoint() const { return !is_checksum && suffix.starts_with("checkpoint."); }
};

// Oldest first.
std::vector<LogEntry> LogEntries(const delta::Log& log, const std::vector<Store::Object>& files) {
  static const re2::RE2 pattern(R"(/(\.?)(\d{20})\.([^/]*(?:json|parquet|crc)))");
  const std::string folder = log.log_folder();
  std::vector<LogEntry> entries;
  for (const Store::Object& file : files) {
    LogEntry entry{.file = &file};
    std::string dot;
    if (!file.path.starts_with(folder) ||
        !re2::RE2::FullMatch(file.path.substr(folder.size()), pattern, &dot, &entry.version, &entry.suffix))
      continue;
    entry.is_checksum = !dot.empty();
    entries.push_back(std::move(entry));
  }
  std::ranges::sort(entries, {}, &LogEntry::version);
  return entries;
}

// The version that the log is to start with: it has its commit and a whole checkpoint. Zero if there is none.
int64_t NewFirstVersion(const delta::Log& log, const std::vector<LogEntry>& entries, int64_t cutoff_ms) {
  const delta::LogListing listing = delta::ListLog(log.store(), log.log_folder(), 0);
  int64_t first = 0;
  for (const LogEntry& entry : entries) {
    if (entry.suffix != "json") continue;
    if (entry.file->modified_ms > cutoff_ms) break;
    if (listing.checkpoints.contains(entry.version)) first = entry.version;
  }
  return first;
}

Names UnusedSidecars(const delta::Log& log, const std::vector<Store::Object>& files, std::span<const LogEntry> kept,
                     int64_t cutoff_ms) {
  const std::string folder = log.log_folder() + "/_sidecars/";
  Names unused;
  for (const Store::Object& file : files) {
    if (file.path.starts_with(folder) && file.modified_ms <= cutoff_ms) unused.push_back(file.path);
  }
  for (const LogEntry& entry : kept) {
    if (unused.empty() || !entry.is_checkpoint()) continue;
    for (const std::string& name : delta::SidecarsOf(log.store(), entry.file->path)) {
      std::erase(unused, folder + name);
      std::erase(unused, std::format("{}.{}.crc", folder, name));
    }
  }
  return unused;
}

// Some readers fail on a pointer to a checkpoint that is gone, and none needs one.
void DropStalePointer(const delta::Log& log, int64_t first_version) {
  if (delta::ReadLastCheckpoint(log.store(), log.log_folder()).value_or(first_version) < first_version)
    delta::DeleteLastCheckpoint(log.store(), log.log_folder());
}

}  // namespace

int64_t CleanLog(const delta::Log& log, const std::vector<Store::Object>& files, int64_t cutoff_ms, bool dry_run) {
  const std::vector<LogEntry> entries = LogEntries(log, files);
  const int64_t first_version = NewFirstVersion(log, entries, cutoff_ms);
  const auto kept = std::ranges::lower_bound(entries, first_version, {}, &LogEntry::version);
  if (kept == entries.begin()) return 0;
  // The checkpoint is about to be the only record of what came before it, so it must be one that can be read.
  log.At(first_version);
  Names expired;
  for (const LogEntry& entry : std::span(entries.begin(), kept)) expired.push_back(entry.file->path);
  std::ranges::move(UnusedSidecars(log, files, {kept, entries.end()}, cutoff_ms), std::back_inserter(expired));
  if (!dry_run) {
    DropStalePointer(log, first_version);
    // In order, so that a run that dies leaves no hole in the log.
    for (const std::string& path : expired) log.store().Delete(path);
  }
  return std::ssize(expired);
}

}  // namespace lakeload
