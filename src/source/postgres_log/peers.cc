#include "source/postgres_log/peers.h"

namespace lakeload::postgres_log {

Floors FindPeers(LoadRunner& runner, const Slot& slot, Followers listed, const Names& left_out) {
  const std::optional<Slot::State> state = slot.Look();
  Floors floors;
  if (!state || state->is_lost) return floors;
  for (Followers seen; !listed.empty();) {
    const Follower peer = listed.extract(listed.begin()).value();
    if (std::ranges::contains(left_out, peer.table) || !seen.insert(peer).second) continue;
    const auto bookmark =
        runner.Recall(TableName::Parse(peer.table), peer.source).checkpoint.transform(capture::Bookmark::Parse);
    const std::optional<LogMark> mark = LogMark::Of(bookmark);
    if (!mark || mark->slot != slot.name()) continue;
    listed.insert(mark->peers.begin(), mark->peers.end());
    if (!bookmark->is_reset && mark->floor >= state->confirmed) floors[peer] = mark->floor;
  }
  return floors;
}

Roll RollOf(const LoadRunner& runner, const Floors& floors) {
  return {runner.destination(), floors | std::views::keys | std::ranges::to<Followers>()};
}

Names Withdraw(Session& session, const std::string& slot_name, const std::string& publication_name, const Names& tables,
               Followers known_peers, bool is_dry_run) {
  Slot slot(session.control, slot_name);
  if (!is_dry_run) slot.Lock();
  Publication publication(session.control, publication_name);
  const Roll before = publication.RollOf(slot_name);
  const auto is_leaving = [&](const Follower& follower) { return std::ranges::contains(tables, follower.table); };
  // The tables of the roll cannot be looked up from here, so only those that are named can go.
  const bool is_elsewhere = !before.followers.empty() && before.destination != session.runner.destination();
  known_peers.insert(before.followers.begin(), before.followers.end());
  Roll roll = is_elsewhere ? before : RollOf(session.runner, FindPeers(session.runner, slot, known_peers, tables));
  std::erase_if(roll.followers, is_leaving);

  Names done;
  const std::string_view verb = is_dry_run ? "would remove" : "removed";
  if (!roll.followers.empty()) {
    done.push_back(std::format("kept the slot {} for {}", slot_name, NamesOf(roll.followers)));
  } else if (slot.Look()) {
    if (!is_dry_run) slot.Drop();
    done.push_back(std::format("{} the slot {}", verb, slot_name));
  }
  const bool goes = roll.followers.empty() && publication.ServesOnly(slot_name);
  if (!is_dry_run && publication.exists()) publication.SetRoll(slot_name, roll);
  if (goes) done.push_back(std::format("{} the publication {}", verb, publication_name));
  return done;
}

}  // namespace lakeload::postgres_log
