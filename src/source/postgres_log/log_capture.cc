#include "source/postgres_log/log_capture.h"

#include "base/log.h"
#include "source/postgres_log/subscription.h"

namespace lakeload::postgres_log {

void Run(const capture::Job& job, capture::Database& database, LoadRunner& runner) {
  Session session{job.url, database, runner};
  const RunOptions& options = job.options.run;
  std::deque<LoggedTable> tables = TablesOf(session, job);
  const std::vector<Group> groups = GroupBySlot(session, job.options.capture, tables);
  if (job.options.capture.uninstalls) {
    for (const Group& group : groups) {
      const Names done =
          Withdraw(session, group.slot, group.publication, group.table_names(), group.known_peers(), options.dry_run);
      LogLine(done.empty() ? "there is no slot or publication to remove" : Join(done, "; "));
    }
    return;
  }
  if (options.follow && groups.size() > 1) {
    Fail(ErrorKind::kUsage,
         "{} is on the slot {} and {} on {}, but one stream follows one slot. Name each table's slot in a pipeline "
         "file, or move them to one with --slot and --full-refresh",
         groups[0].table_names()[0], groups[0].slot, groups[1].table_names()[0], groups[1].slot);
  }
  if (std::ranges::any_of(tables, &LoggedTable::needs_slot)) Enforce(CheckServer(session.control));
  for (const Group& group : groups) Subscription(session, group, options).Run();
}

Names Release(const std::string& url, capture::Database& database, const TableName& table,
              const capture::Bookmark& bookmark, LoadRunner& runner) {
  const std::optional<LogMark> mark = LogMark::Of(bookmark);
  if (!mark) return {};
  Session session{url, database, runner};
  return Withdraw(session, mark->slot, mark->publication, {table.ToString()}, mark->peers, /*is_dry_run=*/false);
}

}  // namespace lakeload::postgres_log
