#include "source/capture/captures.h"
#include "source/capture/feed.h"

namespace lakeload::capture {

void CaptureAll(const Job& job, Database& database, LoadRunner& runner) {
  const auto read = [&](LoadSink& sink, const Relation& described, const std::vector<Target>& targets) {
    Feeds feeds = OpenFeeds(sink, targets);
    const Relation relation = DeclareTo(feeds, described);
    CopySnapshot(*database.Begin(), relation, feeds, Bookmark(), sink);
  };
  LoadSubject(job, database, runner, read);
}

}  // namespace lakeload::capture
