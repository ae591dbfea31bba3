#pragma once

#include <map>
#include <string>

#include "source/postgres_log/logged_table.h"
#include "source/postgres_log/slot.h"

// The tables that share a slot, whether or not they are in this run.
namespace lakeload::postgres_log {

// Where each stands.
using Floors = std::map<Follower, Lsn>;

// Of the tables that are `listed`, and those that they list in turn, the ones that can still go on from the slot. Those
// named in `left_out` are passed over.
Floors FindPeers(LoadRunner& runner, const Slot& slot, Followers listed, const Names& left_out);

Roll RollOf(const LoadRunner& runner, const Floors& floors);

// Takes tables off a slot, which it locks. With the last, the slot goes, and so does a publication that lakeload has
// made. Says what it has done.
Names Withdraw(Session& session, const std::string& slot_name, const std::string& publication_name, const Names& tables,
               Followers known_peers, bool is_dry_run);

}  // namespace lakeload::postgres_log
