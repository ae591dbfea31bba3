#include "delta/log_listing.h"

#include <algorithm>
#include <format>

#include "base/number_text.h"
#include "base/text.h"
#include "delta/last_checkpoint.h"

namespace lakeload::delta {
namespace {

constexpr size_t kVersionDigits = 20;

}  // namespace

int64_t LogListing::CheckpointFor(int64_t version) const {
  const auto next = checkpoints.upper_bound(version);
  return next == checkpoints.begin() ? -1 : std::prev(next)->first;
}

LogListing ListLog(Store& store, const std::string& log_folder, int64_t first_version) {
  LogListing listing;
  std::map<std::pair<int64_t, int64_t>, Names> part_sets;
  for (const std::string& name : store.ListAfter(log_folder, std::format("{:020}", first_version))) {
    const std::optional<int64_t> version = IntegerOf<int64_t>(std::string_view(name).substr(0, kVersionDigits));
    if (!version || name.size() <= kVersionDigits) continue;
    const std::string_view rest = std::string_view(name).substr(kVersionDigits);
    if (rest != ".json") {
      if (!rest.starts_with(".checkpoint.") || !(rest.ends_with(".parquet") || rest.ends_with(".json"))) continue;
      // After "checkpoint" comes nothing, a UUID, or a part's number and the number of parts.
      const Names pieces = Split(rest.substr(1), '.');
      if (rest == ".checkpoint.parquet" || pieces.size() == 3) listing.checkpoints[*version] = {name};
      if (pieces.size() == 4) part_sets[{*version, IntegerOf<int64_t>(pieces[2]).value_or(0)}].push_back(name);
    }
    listing.newest_version = std::max(listing.newest_version, *version);
  }
  for (auto& [set, parts] : part_sets) {
    if (std::ssize(parts) == set.second) listing.checkpoints.emplace(set.first, std::move(parts));
  }
  return listing;
}

LogListing ListLogToRead(Store& store, const std::string& log_folder, int64_t version) {
  if (const int64_t hint = ReadLastCheckpoint(store, log_folder).value_or(0); hint > 0 && hint <= version) {
    LogListing listing = ListLog(store, log_folder, hint);
    if (listing.CheckpointFor(version) >= 0) return listing;
  }
  return ListLog(store, log_folder, 0);
}

}  // namespace lakeload::delta
