#pragma once

#include <vector>

#include "source/postgres_log/grouping.h"
#include "source/postgres_log/peers.h"

namespace lakeload::postgres_log {

// Throws unless the slot and the publication have all that a table lacks, which does not start afresh.
void CheckCanGoOn(LoggedTable& table, const Slot& slot, const Publication& publication, Lsn end_of_log);

// One run of the tables of a slot: a load of the snapshots that are needed, and then one of the stream.
class Subscription {
 public:
  // The references must outlive it.
  Subscription(Session& session, const Group& group, const RunOptions& options);

  void Run();

 private:
  void CheckSlotIsOurs() const;
  void LoadSnapshots(const std::vector<LoggedTable*>& tables);
  void CopyTables(LoadSink& sink, const std::vector<LoggedTable*>& tables);
  void Publish(const Followers& joining);
  void UndoPublishing();
  void LoadStream(const std::vector<LoggedTable*>& tables);

  // The peers, and the tables of the group that are on the slot by now.
  Floors AllFloors() const;
  // Those for a checkpoint to list.
  Followers PeersToStore() const;
  Roll FullRoll() const;
  void WarnOfLaggards() const;

  Session& session_;
  const Group& group_;
  const RunOptions& options_;
  Slot slot_;
  std::optional<Publication> publication_;
  Floors peers_;  // Outside the group.
  Lsn end_ = 0;   // Of the log, for a run that does not follow.
  bool made_slot_ = false;
};

}  // namespace lakeload::postgres_log
