#include "delta/log_listing.h"

#include <algorithm>
#include <charconv>
#include <format>

#include "base/json.h"
#include "base/text.h"

namespace lakeload::delta {
namespace {

constexpr size_t kVersionDigits = 20;

std::optional<int64_t> WholeNumber(std::string_view digits) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  return error == std::errc() && end == digits.end() ? std::optional(number) : std::nullopt;
}

}  // namespace

int64_t LogListing::CheckpointFor(int64_t version) const {
  const auto next = checkpoints.upper_bound(version);
  return next == checkpoints.begin() ? -1 : std::prev(next)->first;
}

LogListing ListLog(Store& store, const std::string& log_folder, int64_t first_version) {
  LogListing listing;
  std::map<std::pair<int64_t, int64_t>, Names> part_sets;
  for (const std::string& name : store.ListAfter(log_folder, std::format("{:020}", first_version))) {
    const std::optional<int64_t> version = WholeNumber(std::string_view(name).substr(0, kVersionDigits));
    if (!version || name.size() <= kVersionDigits) continue;
    const std::string_view rest = std::string_view(name).substr(kVersionDigits);
    if (rest != ".json") {
      if (!rest.starts_with(".checkpoint.") || !(rest.ends_with(".parquet") || rest.ends_with(".json"))) continue;
      // After "checkpoint" comes nothing, a UUID, or a part's number and the number of parts.
      const Names pieces = Split(rest.substr(1), '.');
      if (rest == ".checkpoint.parquet" || pieces.size() == 3) listing.checkpoints[*version] = {name};
      if (pieces.size() == 4) part_sets[{*version, WholeNumber(pieces[2]).value_or(0)}].push_back(name);
    }
    listing.newest_version = std::max(listing.newest_version, *version);
  }
  for (auto& [set, parts] : part_sets) {
    if (std::ssize(parts) == set.second) listing.checkpoints.emplace(set.first, std::move(parts));
  }
  return listing;
}

LogListing ListLogToRead(Store& store, const std::string& log_folder, int64_t version) {
  const Json pointer =
      Json::parse(store.Get(log_folder + "/_last_checkpoint").value_or(""), nullptr, /*allow_exceptions=*/false);
  if (const Json hint = MemberOr(pointer, "version", Json());
      hint.is_number_integer() && hint.get<int64_t>() > 0 && hint.get<int64_t>() <= version) {
    LogListing listing = ListLog(store, log_folder, hint.get<int64_t>());
    if (listing.CheckpointFor(version) >= 0) return listing;
  }
  return ListLog(store, log_folder, 0);
}

}  // namespace lakeload::delta
