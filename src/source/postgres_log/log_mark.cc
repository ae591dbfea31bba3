#include "source/postgres_log/log_mark.h"

namespace lakeload::postgres_log {

std::string NamesOf(const Followers& followers) {
  return Join(followers | std::views::transform(&Follower::table) | std::ranges::to<Names>());
}

Json FormatFollowers(const Followers& followers) {
  Json json = Json::array();
  for (const auto& [table, source, oid] : followers)
    json.push_back({{"table", table}, {"source", source}, {"oid", oid}});
  return json;
}

Followers ParseFollowers(const Json& json) {
  Followers followers;
  for (const Json& entry : json)
    followers.emplace(entry.at("table").get<std::string>(), entry.at("source").get<std::string>(),
                      entry.at("oid").get<Oid>());
  return followers;
}

std::optional<LogMark> LogMark::Of(const std::optional<capture::Bookmark>& bookmark) {
  if (!bookmark || bookmark->capture != Capture::kLog || !bookmark->detail.contains("slot")) return std::nullopt;
  const Json& detail = bookmark->detail;
  try {
    LogMark mark{.floor = bookmark->floor,
                 .slot = detail.at("slot").get<std::string>(),
                 .publication = detail.at("publication").get<std::string>(),
                 .oid = detail.at("oid").get<Oid>(),
                 .membership = detail.at("membership").get<std::string>(),
                 .edition = MemberOr<std::string>(detail, "edition", ""),
                 .files = MemberOr(detail, "files", std::map<Oid, Oid>()),
                 .peers = ParseFollowers(detail.at("peers"))};
    for (const Json& column : detail.at("columns")) {
      mark.columns.emplace_back(column.at(0).get<int>(), column.at(1).get<std::string>(), column.at(2).get<Oid>(),
                                column.at(3).get<int32_t>());
    }
    return mark;
  } catch (const Json::exception& error) {
    Fail(ErrorKind::kCorrupt, "a log's checkpoint cannot be read ({}). Restore the ledger from a backup", error.what());
  }
}

capture::Bookmark LogMark::Into(capture::Bookmark blank) const {
  Json listed = Json::array();
  for (const Attribute& column : columns)
    listed.push_back(Json::array({column.number, column.name, column.type, column.modifier}));
  blank.floor = floor;
  blank.detail = {{"slot", slot},
                  {"publication", publication},
                  {"lsn", FormatLsn(floor)},
                  {"oid", oid},
                  {"membership", membership},
                  {"edition", edition},
                  {"columns", listed},
                  {"files", files},
                  {"peers", FormatFollowers(peers)}};
  return blank;
}

}  // namespace lakeload::postgres_log
