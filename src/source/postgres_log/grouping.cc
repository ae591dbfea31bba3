#include "source/postgres_log/grouping.h"

#include "base/ids.h"

namespace lakeload::postgres_log {
namespace {

constexpr size_t kLongestPublicationName = 63;

// A table is on a roll before its first snapshot, so one that was killed, or has been dropped, finds its slot there.
std::string SlotForNewTables(Session& session, const std::deque<LoggedTable>& tables) {
  Followers followers;
  for (const LoggedTable& table : tables) {
    if (table.mark()) return table.mark()->slot;
    followers.insert(table.follower());
  }
  const std::string destination = session.runner.destination();
  const std::map<std::string, Rolls> own = Publication::ListOwn(session.control);
  for (const auto& [slot, roll] : own | std::views::values | std::views::join) {
    const auto is_ours = [&](const Follower& listed) { return followers.contains(listed); };
    if (roll.destination == destination && std::ranges::any_of(roll.followers, is_ours)) return slot;
  }
  return std::string(capture::kOwnPrefix) +
         DigestOf(Dump({destination, session.database.identity(), NamesOf(followers)})).substr(0, 16);
}

std::string PublicationOf(Session& session, const Group& group, const std::string& asked) {
  if (asked.size() > kLongestPublicationName)
    Fail(ErrorKind::kUsage, "--publication: a name has up to {} bytes", kLongestPublicationName);
  if (!asked.empty()) return asked;
  for (const LoggedTable* table : group.tables) {
    if (table->mark() && table->mark()->slot == group.slot) return table->mark()->publication;
  }
  for (const auto& [name, rolls] : Publication::ListOwn(session.control)) {
    if (rolls.contains(group.slot)) return name;
  }
  return group.slot;
}

}  // namespace

Names Group::table_names() const {
  Names names;
  for (const LoggedTable* table : tables) names.push_back(table->follower().table);
  return names;
}

Followers Group::known_peers() const {
  Followers peers;
  for (const LoggedTable* table : tables) {
    if (table->mark()) peers.insert(table->mark()->peers.begin(), table->mark()->peers.end());
  }
  return peers;
}

std::deque<LoggedTable> TablesOf(Session& session, const capture::Job& job) {
  std::deque<LoggedTable> tables;
  for (const capture::Subject& subject : job.subjects) {
    for (const Options& options : subject.tables) tables.emplace_back(session, subject.selection, options);
  }
  return tables;
}

std::vector<Group> GroupBySlot(Session& session, const CaptureOptions& asked, std::deque<LoggedTable>& tables) {
  const std::string for_new = asked.slot.empty() ? SlotForNewTables(session, tables) : asked.slot;
  std::map<std::string, Group> groups;
  for (LoggedTable& table : tables)
    groups[asked.slot.empty() && table.mark() ? table.mark()->slot : for_new].tables.push_back(&table);
  for (auto& [slot, group] : groups) {
    group.slot = slot;
    group.publication = PublicationOf(session, group, asked.publication);
  }
  return groups | std::views::values | std::ranges::to<std::vector>();
}

}  // namespace lakeload::postgres_log
