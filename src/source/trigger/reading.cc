#include "source/trigger/reading.h"

#include "base/ids.h"
#include "base/log.h"
#include "source/trigger/replay.h"
#include "source/trigger/setup.h"

namespace lakeload::trigger {
namespace {

Names AddedColumns(const Place& place, const Installation& installation) {
  Names added;
  for (const std::string& column : std::views::keys(installation.columns)) {
    if (!place.columns.contains(column)) added.push_back(column);
  }
  return added;
}

bool HasLostPartition(const Place& place, const Installation& installation) {
  return std::ranges::any_of(place.partitions, [&](const auto& known) {
    const auto now = installation.partitions.find(known.first);
    return now == installation.partitions.end() || now->second.file != known.second.file;
  });
}

// An append has no key of its own, but tells an update from a change of key all the same.
std::vector<size_t> KeyOf(const capture::Feed& feed, const capture::Relation& relation) {
  if (!feed.key().empty()) return feed.key();
  std::vector<size_t> key;
  for (const std::string& name : feed.target().options().table.key.value_or(relation.key)) {
    const auto is_named = [&](const capture::Column& column) { return EqualsIgnoringCase(column.name, name); };
    const auto column = std::ranges::find_if(relation.columns, is_named);
    if (column == relation.columns.end()) return {};
    key.push_back(column - relation.columns.begin());
  }
  std::ranges::sort(key);
  return key;
}

// The load has landed, and the next run does this again.
void SettleAndPurge(ChangeTable& changes, const std::vector<Place>& places) {
  try {
    const Claims claims(changes);
    bool has_moved = false;
    for (const Place& place : places) has_moved |= claims.Settle(place.claim, place.mark);
    if (has_moved) changes.Purge();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kRetry) throw;
    Warn("the loaded changes of {} are left for a later run to purge: {}", changes.source().ToString(), error.what());
  }
}

class Reading {
 public:
  Reading(LoadSink& sink, ChangeTable& changes, const capture::Relation& described, const Options& options,
          LoadRunner& runner)
      : sink_(sink), changes_(changes), described_(described), options_(options), runner_(runner) {}

  void Run(const std::vector<capture::Target>& targets) {
    for (const capture::Target& target : targets)
      (target.starts_afresh() ? fresh_ : going_on_).emplace_back(sink_, target);
    if (!AnyIsWanted(fresh_) && !AnyIsWanted(going_on_)) return;
    // What the tables would refuse is found before anything is installed.
    copied_ = DeclareTo(fresh_, described_);
    replayed_ = DeclareTo(going_on_, described_);
    const std::optional<Installation> installation = Provide(changes_, described_, options_);
    if (!installation) return CopySnapshot(*changes_.database().Begin(), copied_, fresh_, {}, sink_);
    installation_ = *installation;

    const Claims claims(changes_);
    for (capture::Feed& feed : fresh_) Enlist(feed, claims);
    for (capture::Feed& feed : going_on_) Enlist(feed, claims);
    if (!readers_.empty()) Read(claims);
    sink_.AfterCommit([&changes = changes_, places = places_] { SettleAndPurge(changes, places); });
  }

 private:
  // A feed that has something to read.
  struct Reader {
    capture::Feed* feed;
    std::optional<Place> from;
    std::string claim = NewUuid();
  };

  void Enlist(capture::Feed& feed, const Claims& claims) {
    if (!feed.is_wanted()) return;
    const capture::Target& target = feed.target();
    const std::string name = SubscriberName(target.table(), runner_);
    if (target.stored()) number_ = std::max(number_, target.stored()->floor);
    if (target.starts_afresh()) {
      // The subscriber may have claims from before its table was dropped or restored.
      for (const Claim& claim : claims.all()) {
        if (claim.subscriber == name && claim.mark) number_ = std::max(number_, claim.reading + 1);
      }
      for (const std::string& blind_spot : installation_.blind_spots)
        Warn("{}: {}. `lakeload reconcile --rows` finds such rows", described_.Name(), blind_spot);
      readers_.push_back({.feed = &feed});
      return;
    }
    if (const std::string gap = GapOf(target, installation_, claims); !gap.empty()) {
      if (!capture::IsSameBookmark(runner_.Recall(target.table(), target.source()).checkpoint, target.stored()))
        Fail(ErrorKind::kRetry, "{} was loaded by another run meanwhile. Run it again", target.table().ToString());
      Fail(ErrorKind::kRefused, "{}", gap);
    }
    const Place place = Place::Of(*target.stored());
    const Claim& claim = *claims.Find(place.claim);
    const bool has_moved = claim.subscriber != name;
    if (has_moved) {
      Warn("{} was subscribed as {}, for which changes are still kept. If that table is gone, run: {}", name,
           claim.subscriber, claims.Withdrawal({claim.id}));
    } else {
      places_.push_back(place);
    }
    if (has_moved || place.columns != installation_.columns || HasLostPartition(place, installation_) ||
        changes_.HasChangesAfter(place.mark))
      readers_.push_back({&feed, place});
  }

  void Read(const Claims& claims) {
    const bool is_dry_run = options_.run.dry_run;
    Names staked;
    std::string mark;
    try {
      for (const Reader& reader : readers_) {
        if (is_dry_run) break;
        claims.Stake({reader.claim, SubscriberName(reader.feed->target().table(), runner_), number_});
        staked.push_back(reader.claim);
      }
      mark = ReadOneView();
      CheckNothingMoved();
    } catch (const std::exception&) {
      // Nothing has been sealed.
      if (!staked.empty()) TryToRun(changes_.database(), claims.Withdrawal(staked));
      throw;
    }
    for (const Reader& reader : readers_) {
      if (reader.from) std::erase_if(places_, [&](const Place& place) { return place.claim == reader.from->claim; });
      places_.push_back({changes_.source(), reader.claim, mark, installation_.columns, installation_.partitions});
      capture::Bookmark bookmark = reader.feed->target().NewBookmark();
      bookmark.floor = number_ + 1;
      bookmark.detail = places_.back().ToJson();
      reader.feed->Advance(bookmark);
    }
  }

  // Gives its mark.
  std::string ReadOneView() {
    const View view = changes_.Begin(options_.run.dry_run);
    CopySnapshot(*view.snapshot, copied_, fresh_, {.floor = number_ + 1}, sink_);
    std::vector<Cohort> cohorts;
    bool has_lost_partition = false;
    for (const Reader& reader : readers_) {
      if (!reader.from) continue;
      has_lost_partition |= HasLostPartition(*reader.from, installation_);
      const Cohort own{reader.from->mark, KeyOf(*reader.feed, replayed_), AddedColumns(*reader.from, installation_)};
      const auto cohort = std::ranges::find_if(cohorts, [&](const Cohort& other) {
        return other.mark == own.mark && other.key == own.key && other.added_columns == own.added_columns &&
               other.feeds.front()->as_text() == reader.feed->as_text();
      });
      (cohort == cohorts.end() ? cohorts.emplace_back(own) : *cohort).feeds.push_back(reader.feed);
    }
    bool was_truncated = false;
    for (const Cohort& cohort : cohorts) {
      const capture::Relation relation = cohort.feeds.front()->AsRead(replayed_);
      was_truncated |= Replay(changes_, *view.snapshot, relation, cohort, number_, sink_);
    }
    if (has_lost_partition && !was_truncated) {
      Warn(
          "a partition of {} was detached, dropped, truncated or rewritten, which fires no trigger. `lakeload "
          "reconcile` finds the rows that went with it",
          described_.Name());
    }
    return view.mark;
  }

  // What was found before the view was fixed must have held while it was read.
  void CheckNothingMoved() const {
    const Installation now = changes_.Inspect();
    const auto columns = [](const capture::Relation& relation) {
      return relation.columns | std::views::transform([](const capture::Column& column) {
               return std::pair(column.name, column.declared);
             });
    };
    const capture::Relation described = changes_.database().Describe(described_.selection);
    if (!now.is_recording() || now.columns != installation_.columns ||
        !std::ranges::equal(columns(described), columns(described_)))
      Fail(ErrorKind::kRetry, "{} was altered while it was read. Run it again", described_.Name());
    if (options_.run.dry_run) return;
    const Claims claims(changes_);
    for (const Reader& reader : readers_) {
      if (claims.Find(reader.claim) == nullptr || (reader.from && claims.Find(reader.from->claim) == nullptr)) {
        Fail(ErrorKind::kRetry, "another run has loaded or unsubscribed {} meanwhile. Run it again",
             reader.feed->target().table().ToString());
      }
    }
  }

  LoadSink& sink_;
  ChangeTable& changes_;
  const capture::Relation& described_;
  const Options& options_;
  LoadRunner& runner_;
  capture::Feeds fresh_;
  capture::Feeds going_on_;
  capture::Relation copied_;
  capture::Relation replayed_;
  Installation installation_;
  uint64_t number_ = 0;  // The major position of all that is read.
  std::vector<Reader> readers_;
  std::vector<Place> places_;  // Where the tables stand once the load is done.
};

}  // namespace

std::string SubscriberName(const TableName& table, const LoadRunner& runner) {
  return std::format("{} in {}", table.ToString(), runner.destination());
}

std::string GapOf(const capture::Target& target, const Installation& installation, const Claims& claims) {
  const Place place = Place::Of(*target.stored());
  const auto gap = [&](std::string_view why) {
    return std::format("{} cannot go on from its checkpoint in {}: {}. Add --full-refresh", target.table().ToString(),
                       place.table.ToString(), why);
  };
  if (claims.Find(place.claim) == nullptr) {
    return gap(
        "its changes have not been kept, as the triggers were made anew, its subscription was removed, or the source "
        "or the table was restored");
  }
  for (const auto& [column, signature] : place.columns) {
    const auto now = installation.columns.find(column);
    if (now == installation.columns.end() || now->second != signature)
      return gap(std::format("the column {} was dropped, renamed or given another type", column));
  }
  for (const std::string& column : AddedColumns(place, installation)) {
    if (installation.columns.at(column).empty()) return gap("a column was added and dropped again");
  }
  for (const auto& [id, partition] : place.partitions) {
    const auto now = installation.partitions.find(id);
    if (now != installation.partitions.end() && now->second.trigger_version != partition.trigger_version)
      return gap("one of the partitions was without its trigger for a while");
  }
  return "";
}

void ReadInto(LoadSink& sink, ChangeTable& changes, const capture::Relation& described,
              const std::vector<capture::Target>& targets, const Options& options, LoadRunner& runner) {
  Reading(sink, changes, described, options, runner).Run(targets);
}

}  // namespace lakeload::trigger
