#include "source/trigger/claims.h"

#include "base/error.h"

namespace lakeload::trigger {

Json Place::ToJson() const {
  Json json = {{"schema", table.schema}, {"table", table.name}, {"claim", claim}, {"mark", mark}, {"columns", columns}};
  for (const auto& [id, partition] : partitions) json["partitions"][id] = {partition.trigger_version, partition.file};
  return json;
}

Place Place::Of(const capture::Bookmark& bookmark) {
  const Json& json = bookmark.detail;
  try {
    Place place{.table = {json.at("schema").get<std::string>(), json.at("table").get<std::string>()},
                .claim = json.at("claim").get<std::string>(),
                .mark = json.at("mark").get<std::string>(),
                .columns = json.at("columns").get<ColumnSignatures>()};
    for (const auto& [id, parts] : MemberOr(json, "partitions", std::map<std::string, std::array<std::string, 2>>()))
      place.partitions[id] = {parts[0], parts[1]};
    return place;
  } catch (const Json::exception& error) {
    Fail(ErrorKind::kCorrupt, "a checkpoint cannot be read ({}). Add --full-refresh", error.what());
  }
}

Claims::Claims(ChangeTable& changes) : changes_(changes) {
  for (const auto& row :
       changes.database().Run("SELECT claim, subscriber, reading, mark FROM " + changes.subscribers()))
    all_.push_back({*row[0], *row[1], std::stoull(*row[2]), row[3]});
}

const Claim* Claims::Find(const std::string& id) const {
  const auto claim = std::ranges::find(all_, id, &Claim::id);
  return claim == all_.end() ? nullptr : &*claim;
}

Names Claims::Subscribers() const {
  return all_ | std::views::transform(&Claim::subscriber) | std::ranges::to<std::set>() | std::ranges::to<Names>();
}

void Claims::Stake(const Claim& claim) const {
  capture::Database& database = changes_.database();
  database.Run(std::format("INSERT INTO {} (claim, subscriber, reading) VALUES ({}, {}, {})", changes_.subscribers(),
                           database.QuoteText(claim.id), database.QuoteText(claim.subscriber), claim.reading));
}

// A run that went on from this claim has a higher reading, and no other can still land its load.
bool Claims::Settle(const std::string& id, const std::string& mark) const {
  const Claim* own = Find(id);
  if (own == nullptr) return false;
  Names outdated;
  for (const Claim& other : all_) {
    if (other.id != id && other.subscriber == own->subscriber && other.reading <= own->reading)
      outdated.push_back(other.id);
  }
  capture::Database& database = changes_.database();
  if (!own->mark) {
    database.Run(std::format("UPDATE {} SET mark = {} WHERE claim = {}", changes_.subscribers(),
                             database.QuoteText(mark), database.QuoteText(id)));
  }
  if (!outdated.empty()) database.Run(Withdrawal(outdated));
  return !own->mark || !outdated.empty();
}

std::string Claims::Withdrawal(const Names& ids) const {
  Names quoted;
  for (const std::string& id : ids) quoted.push_back(changes_.database().QuoteText(id));
  return std::format("DELETE FROM {} WHERE claim IN ({})", changes_.subscribers(), Join(quoted));
}

}  // namespace lakeload::trigger
