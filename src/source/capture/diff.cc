#include "source/capture/captures.h"
#include "source/capture/diff_sink.h"
#include "source/capture/feed.h"

namespace lakeload::capture {

void CaptureByDiff(const Job& job, Database& database, LoadRunner& runner) {
  const auto read = [&](LoadSink& sink, const Relation& described, const std::vector<Target>& targets) {
    const auto find_basis = [&](const StreamHeader& stream) {
      const Target& target =
          *std::ranges::find(targets, stream.options, [](const Target& each) { return each.header().options; });
      return DiffBasis{.table = target.table().ToString(),
                       .source = target.source(),
                       .stored = target.stored(),
                       .blank = target.NewBookmark(),
                       .starts_afresh = target.starts_afresh(),
                       .is_latest = target.is_latest(),
                       .allows_empty = target.options().table.allow_empty,
                       .memory_bytes = job.options.run.memory_bytes / std::ssize(targets)};
    };
    DiffSink changes(sink, find_basis);
    Feeds feeds = OpenFeeds(changes, targets);
    const Relation relation = DeclareTo(feeds, described);
    if (!AnyIsWanted(feeds)) return;
    std::unique_ptr<Snapshot> snapshot = database.Begin();
    for (const FeedGroup& group : GroupByRead(feeds, relation)) {
      snapshot->Read(group.relation, std::nullopt, [&](const BatchPtr& rows) {
        for (Feed* feed : group.feeds) feed->Write({.rows = rows});
        sink.Pause(/*may_commit=*/false);
      });
    }
    snapshot.reset();
    changes.Finish();
  };
  LoadSubject(job, database, runner, read);
}

}  // namespace lakeload::capture
