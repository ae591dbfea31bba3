#include "source/postgres_log/subscription.h"

#include "base/log.h"
#include "base/signals.h"
#include "source/postgres/snapshot.h"
#include "source/postgres_log/log_stream.h"

namespace lakeload::postgres_log {
namespace {

constexpr Lsn kNowhere = UINT64_MAX;

// Tables that one reading of a relation serves.
struct SharedRead {
  std::vector<LoggedTable*> tables;
  capture::Feeds feeds;
  capture::Relation relation;
};

std::deque<SharedRead> OpenReads(LoadSink& sink, const std::vector<LoggedTable*>& tables) {
  std::deque<SharedRead> reads;
  for (LoggedTable* table : tables) {
    const auto shared = std::ranges::find_if(reads, [&](const SharedRead& read) {
      return read.relation.selection == table->relation().selection &&
             read.tables.front()->needs_slot() == table->needs_slot();
    });
    SharedRead& read = shared != reads.end() ? *shared : reads.emplace_back();
    read.relation = table->relation();
    read.tables.push_back(table);
    read.feeds.emplace_back(sink, table->target());
  }
  for (SharedRead& read : reads) read.relation = DeclareTo(read.feeds, read.relation);
  return reads;
}

Lsn LowestOf(const Floors& floors) { return floors.empty() ? kNowhere : std::ranges::min(floors | std::views::values); }

}  // namespace

void CheckCanGoOn(LoggedTable& table, const Slot& slot, const Publication& publication, Lsn end_of_log) {
  const LogMark& mark = *table.mark();
  const std::optional<Slot::State> state = slot.Look();
  if (mark.slot != slot.name() || mark.publication != publication.name())
    table.FailBroken(std::format("that is in the slot {}, with the publication {}", mark.slot, mark.publication));
  if (!state) table.FailBroken(std::format("its slot {} is gone", mark.slot));
  if (state->is_lost)
    table.FailBroken(std::format("its slot {} is lost, as the server has removed log that it needed", mark.slot));
  if (state->confirmed > mark.floor) {
    table.FailBroken(std::format(
        "there is a gap from {} to {}, where the slot {} now starts. The slot was made anew, something else "
        "has read it, or the table is from a backup",
        FormatLsn(mark.floor), FormatLsn(state->confirmed), mark.slot));
  }
  if (mark.floor > end_of_log)
    table.FailBroken(std::format("the log ends before {}, so the server is from a backup", FormatLsn(mark.floor)));
  table.CheckUnbroken();
  Enforce(publication.Check(table.source(), table.column_names()));
}

Subscription::Subscription(Session& session, const Group& group, const RunOptions& options)
    : session_(session), group_(group), options_(options), slot_(session.control, group.slot) {}

void Subscription::Run() {
  if (!options_.dry_run) slot_.Lock();
  publication_.emplace(session_.control, group_.publication);
  const std::optional<Slot::State> state = slot_.Look();
  end_ = EndOfLog(session_.control);
  std::vector<LoggedTable*> fresh;
  std::vector<LoggedTable*> going_on;
  for (LoggedTable* table : group_.tables) {
    table->SetPublication(*publication_);
    // The run that had the lock may have loaded it.
    if (state && (!table->mark() || table->mark()->floor < state->confirmed)) table->Look();
    (table->target().starts_afresh() ? fresh : going_on).push_back(table);
  }
  for (LoggedTable* table : going_on) CheckCanGoOn(*table, slot_, *publication_, end_);
  Followers listed = group_.known_peers();
  listed.merge(publication_->RollOf(slot_.name()).followers);
  peers_ = FindPeers(session_.runner, slot_, listed, group_.table_names());
  if (state && !fresh.empty()) CheckSlotIsOurs();
  WarnOfLaggards();

  if (fresh.empty() && !options_.dry_run) publication_->SetRoll(slot_.name(), FullRoll());
  if (!fresh.empty()) LoadSnapshots(fresh);
  if (options_.follow)
    std::ranges::copy_if(fresh, std::back_inserter(going_on),
                         [](auto* table) { return !table->target().starts_afresh(); });
  if (!going_on.empty()) return LoadStream(going_on);
  if (const Lsn lowest = LowestOf(AllFloors()); state && lowest != kNowhere && !options_.dry_run) {
    if (lowest > slot_.Look().value().confirmed) slot_.Advance(lowest);
  }
}

void Subscription::CheckSlotIsOurs() const {
  const auto is_on_it = [this](const LoggedTable* table) {
    return table->mark() && table->mark()->slot == slot_.name();
  };
  if (std::ranges::any_of(group_.tables, is_on_it)) return;
  for (const auto& [name, rolls] : Publication::ListOwn(session_.control)) {
    const auto roll = rolls.find(slot_.name());
    if (roll == rolls.end()) continue;
    if (name == publication_->name() && roll->second.destination == session_.runner.destination()) return;
    Fail(ErrorKind::kRefused, "the slot {} feeds {} in {}, with the publication {}. Name another with --slot",
         slot_.name(), NamesOf(roll->second.followers), roll->second.destination, name);
  }
  Warn("the slot {} exists, and is taken over. Whatever else reads it will miss changes", slot_.name());
}

Floors Subscription::AllFloors() const {
  Floors floors = peers_;
  for (const LoggedTable* table : group_.tables) {
    if (table->mark() && table->mark()->slot == slot_.name()) floors[table->follower()] = table->mark()->floor;
  }
  return floors;
}

Roll Subscription::FullRoll() const {
  Roll roll = RollOf(session_.runner, peers_);
  for (const LoggedTable* table : group_.tables) {
    if (table->needs_slot()) roll.followers.insert(table->follower());
  }
  return roll;
}

Followers Subscription::PeersToStore() const {
  return publication_->is_anothers() ? FullRoll().followers : Followers();
}

void Subscription::WarnOfLaggards() const {
  for (const auto& [peer, floor] : peers_) {
    if (floor >= end_ && !options_.follow) continue;
    Warn(
        "{} is not in this run, and holds the slot {} back at {}, so the server keeps its log from there. Load that "
        "table too, or let go of it with `lakeload state drop {}`",
        peer.table, slot_.name(), FormatLsn(floor), peer.table);
  }
}

void Subscription::LoadSnapshots(const std::vector<LoggedTable*>& tables) {
  FunctionSource source(/*is_pipe=*/false, [&](LoadSink& sink) { CopyTables(sink, tables); });
  try {
    session_.runner.Load(source);
  } catch (const Error&) {
    if (!options_.dry_run) UndoPublishing();
    throw;
  }
  if (options_.dry_run) return;
  for (LoggedTable* table : tables) {
    if (!table->needs_slot()) continue;
    const std::optional<LogMark> before = table->mark();
    table->LookAfterSnapshot();
    if (before && table->mark() && before->slot != table->mark()->slot) {
      for (const std::string& done : Withdraw(session_, before->slot, before->publication, {table->follower().table},
                                              before->peers, /*is_dry_run=*/false))
        LogLine(done);
    }
  }
}

void Subscription::CopyTables(LoadSink& sink, const std::vector<LoggedTable*>& tables) {
  std::deque<SharedRead> reads = OpenReads(sink, tables);
  Followers joining;
  for (const SharedRead& read : reads) {
    for (const auto& [table, feed] : std::views::zip(read.tables, read.feeds)) {
      if (!table->needs_slot()) continue;
      Enforce(CheckIdentity(session_.control, table->source(), KeyOf(feed, read.relation)));
      joining.insert(table->follower());
    }
  }
  if (std::ranges::none_of(reads, capture::AnyIsWanted, &SharedRead::feeds)) return;
  if (!joining.empty()) Publish(joining);

  std::optional<SnapshotSlot> view;
  if (!joining.empty() && !options_.dry_run) {
    if (slot_.Look().value_or(Slot::State()).is_lost) slot_.Drop();
    end_ = view.emplace(session_.url, slot_).start();
  }
  {
    const std::unique_ptr<capture::Snapshot> snapshot =
        view ? postgres::BeginSnapshot(session_.url, view->snapshot_name()) : session_.database.Begin();
    for (SharedRead& read : reads) {
      capture::Bookmark bookmark{.floor = end_};
      if (const LoggedTable& table = *read.tables.front(); table.needs_slot()) {
        LogMark mark = table.NewMark(slot_.name(), end_);
        mark.peers = PeersToStore();
        bookmark = mark.Into(bookmark);
      }
      CopySnapshot(*snapshot, read.relation, read.feeds, bookmark, sink);
    }
  }
  if (!view || slot_.Look()) return;
  view->Keep();
  made_slot_ = true;
}

// The publication must be older than the slot's start.
void Subscription::Publish(const Followers& joining) {
  if (options_.dry_run) {
    for (const std::string& statement : publication_->PlanRoll(slot_.name(), FullRoll(), joining))
      Info("would run: {}", statement);
    if (!slot_.Look()) Info("would make the slot {}", slot_.name());
    if (!publication_->is_anothers()) return;
  } else {
    publication_->SetRoll(slot_.name(), FullRoll(), joining);
  }
  for (const LoggedTable* table : group_.tables) {
    if (table->needs_slot()) Enforce(publication_->Check(table->source(), table->column_names()));
  }
}

// A slot that nothing reads would fill the server's disk.
void Subscription::UndoPublishing() {
  try {
    for (LoggedTable* table : group_.tables) table->Look();
    const Roll roll = RollOf(session_.runner, AllFloors());
    if (made_slot_ && roll.followers.empty()) slot_.Drop();
    publication_->SetRoll(slot_.name(), roll);
  } catch (const Error& error) {
    Warn("the slot {} and its publication may be left in the server ({}). Run this again, or with --uninstall",
         slot_.name(), error.what());
  }
}

void Subscription::LoadStream(const std::vector<LoggedTable*>& tables) {
  Floors others = AllFloors();
  for (const LoggedTable* table : tables) others.erase(table->follower());
  std::optional<Receiver> receiver;
  Lsn confirmed = 0;
  const auto confirm = [&](Lsn lowest) {
    if (options_.dry_run) return;
    confirmed = std::min(lowest, LowestOf(others));
    if (receiver) receiver->Confirm(confirmed);
  };
  std::optional<WindDown> wind_down;
  if (options_.follow) wind_down.emplace();

  FunctionSource source(/*is_pipe=*/true, [&](LoadSink& sink) {
    std::deque<TableStream> streams;
    for (LoggedTable* table : tables)
      Enforce(
          CheckIdentity(session_.control, table->source(), streams.emplace_back(sink, *table, PeersToStore()).key()));
    LogStream stream(sink, streams, options_, confirm);
    if (options_.dry_run && slot_.Look().value().is_active) {
      Info("the slot {} is being read, so its changes are not counted", slot_.name());
    } else if (options_.follow || stream.LowestFloor() < end_) {
      receiver.emplace(session_.url, slot_.name(), publication_->name(), stream.LowestFloor(),
                       options_.memory_bytes / 8);
    }
    confirm(stream.LowestFloor());
    try {
      if (receiver) stream.Read(*receiver, options_.follow ? std::nullopt : std::optional(end_));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kBadInput) throw;
      Fail(error.kind(), "{}. The change stays in the log, so get past it with --full-refresh", error.what());
    }
    stream.Finish();
  });
  session_.runner.Load(source);
  if (receiver) {
    slot_.AwaitConfirmed(confirmed);
  } else if (confirmed > slot_.Look().value_or(Slot::State()).confirmed) {
    slot_.Advance(confirmed);
  }
}

}  // namespace lakeload::postgres_log
