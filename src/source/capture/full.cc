#include "source/capture/captures.h"
#include "source/capture/feed.h"

namespace lakeload::capture {

void CaptureAll(const Job& job, Database& database, LoadRunner& runner) {
  const Subject& subject = job.subjects.front();
  const Relation described = database.Describe(subject.selection);
  const std::vector<Target> targets = TargetsOf(subject, runner, database, described);
  FunctionSource source(/*is_pipe=*/false, [&](LoadSink& sink) {
    Feeds feeds = OpenFeeds(sink, targets);
    const Relation relation = DeclareTo(feeds, described);
    CopySnapshot(*database.Begin(), relation, feeds, Bookmark(), sink);
  });
  runner.Load(source);
}

}  // namespace lakeload::capture
