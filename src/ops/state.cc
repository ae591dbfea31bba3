#include "ops/state.h"

#include "base/log.h"
#include "base/time_text.h"
#include "load/checkpoint_edit.h"
#include "source/debezium/feed_state.h"
#include "source/postgres_log/log_capture.h"
#include "source/trigger/trigger_capture.h"

namespace lakeload::ops {
namespace {

// A checkpoint's source is named KIND or KIND:WHICH.
std::string KindOf(const Checkpoint& checkpoint) { return checkpoint.source.substr(0, checkpoint.source.find(':')); }

std::optional<capture::Bookmark> BookmarkOf(const Checkpoint& checkpoint) {
  if (!checkpoint.source.starts_with(kCapturePrefix)) return std::nullopt;
  return capture::Bookmark::Parse(checkpoint.value);
}

std::vector<Checkpoint> RecoveredCheckpoints(TrackedTable& table) {
  table.Recover();
  std::vector<Checkpoint> checkpoints;
  for (const Manifest* load : table.ledger()->WithCheckpoints()) checkpoints.push_back(*load->checkpoint);
  return checkpoints;
}

Json MembersOf(const Checkpoint& checkpoint) {
  if (const std::optional<capture::Bookmark> bookmark = BookmarkOf(checkpoint)) {
    return {{"capture", CaptureName(bookmark->capture)},
            {"address", bookmark->address},
            {"reset", bookmark->is_reset},
            {"digests", bookmark->has_digests},
            {"bookmark", bookmark->detail}};
  }
  // As text, which keeps every digit of a tap's numbers.
  if (KindOf(checkpoint) != "kafka" && KindOf(checkpoint) != "debezium") return {{"state", checkpoint.value}};
  const debezium::FeedState state = debezium::FeedState::Parse(checkpoint.value);
  Json members = {{"source_table", state.source_table}};
  for (const auto& [name, topic] : state.topics) members["next_offsets"][name] = topic.next_offsets;
  return members;
}

// Returns the checkpoint as it then is.
Checkpoint MarkReset(TrackedTable& table, const Checkpoint& checkpoint, capture::Bookmark bookmark) {
  bookmark.is_reset = true;
  bookmark.has_digests = false;
  if (bookmark.Format() != checkpoint.value) EditCheckpoint(table, {checkpoint, bookmark.Format()});
  return {checkpoint.source, bookmark.Format()};
}

// A topic may have let old events go, so no key is deleted for being absent from it.
void Rewind(TrackedTable& table, const Checkpoint& checkpoint) {
  if (table.Remembered()->mode == Mode::kAppend) {
    Fail(ErrorKind::kRefused,
         "{} is appended to, so reading its topics again would double its rows. Replace them with `lakeload load "
         "--full-refresh`",
         table.name().ToString());
  }
  debezium::FeedState state = debezium::FeedState::Parse(checkpoint.value);
  if (std::exchange(state.topics, {}).empty()) return;
  EditCheckpoint(table, {checkpoint, state.Format()});
}

bool KeepsObjects(const std::optional<capture::Bookmark>& bookmark) {
  return bookmark && (bookmark->capture == Capture::kLog || bookmark->capture == Capture::kTrigger);
}

bool IsFrom(const Checkpoint& checkpoint, const capture::Database& database) {
  return checkpoint.source.starts_with(std::format("{}{}/", kCapturePrefix, database.identity()));
}

// The bookmark is marked first, so that no run can go on from a place that the database no longer keeps, and it is
// still there to say what must be removed if this is stopped. Returns the checkpoint as it then is.
Checkpoint ReleaseSource(TrackedTable& table, const Checkpoint& checkpoint, const DropRequest& request,
                         LoadRunner& runner, Names& done) {
  const capture::Bookmark bookmark = BookmarkOf(checkpoint).value();
  const std::string& url = request.url.empty() ? bookmark.address : request.url;
  std::unique_ptr<capture::Database> database;
  try {
    database = request.open_database(url);
    if (!IsFrom(checkpoint, *database))
      Fail(ErrorKind::kRefused, "{} is not the database that the table was captured from", database->address());
  } catch (const Error& error) {
    Fail(error.kind(),
         "{}. {} was captured from {}: give that database's URL with --source, or, if it is gone for good, add "
         "--leave-source",
         error.what(), table.name().ToString(), bookmark.address);
  }
  Checkpoint marked = MarkReset(table, checkpoint, bookmark);
  const auto release = bookmark.capture == Capture::kLog ? postgres_log::Release : trigger::Release;
  std::ranges::move(release(url, *database, table.name(), bookmark, runner), std::back_inserter(done));
  return marked;
}

}  // namespace

std::vector<Json> DescribeCheckpoints(const TrackedTable& table) {
  std::vector<Json> described;
  for (const Manifest* load : table.ledger()->WithCheckpoints()) {
    Json& entry = described.emplace_back(Json{{"source", load->checkpoint->source},
                                              {"kind", KindOf(*load->checkpoint)},
                                              {"load_id", load->load_id},
                                              {"sealed_at", FormatDateTime(load->sealed_at_ms * 1000, 0) + "Z"},
                                              {"pending", load == table.ledger()->Pending()}});
    entry.update(MembersOf(*load->checkpoint));
  }
  return described;
}

Names ResetCheckpoints(TrackedTable& table) {
  Names done;
  for (const Checkpoint& checkpoint : RecoveredCheckpoints(table)) {
    if (const std::optional<capture::Bookmark> bookmark = BookmarkOf(checkpoint)) {
      MarkReset(table, checkpoint, *bookmark);
      done.push_back(std::format("the next run from {} is a full refresh", checkpoint.source));
    } else if (KindOf(checkpoint) == "kafka") {
      Rewind(table, checkpoint);
      done.push_back(std::format("the next run from {} reads its topics from their oldest offsets", checkpoint.source));
    }
  }
  if (!done.empty()) return done;
  Fail(ErrorKind::kRefused,
       "{} has no checkpoint that decides where a source starts. A tap's state is kept by whatever runs it; load files "
       "again with --full-refresh",
       table.name().ToString());
}

Names DropCheckpoints(TrackedTable& table, const DropRequest& request, LoadRunner& runner) {
  Names done;
  for (Checkpoint checkpoint : RecoveredCheckpoints(table)) {
    const std::optional<capture::Bookmark> bookmark = BookmarkOf(checkpoint);
    if (KeepsObjects(bookmark) && request.leaves_source) {
      Warn("{} goes on keeping changes for {} until its {} removed", bookmark->address, table.name().ToString(),
           bookmark->capture == Capture::kLog ? "slot is" : "triggers are");
    } else if (KeepsObjects(bookmark)) {
      checkpoint = ReleaseSource(table, checkpoint, request, runner, done);
    }
    EditCheckpoint(table, {.before = checkpoint, .starts_epoch = KeepsObjects(bookmark)});
    done.push_back("forgot the checkpoint of " + checkpoint.source);
    if (table.Remembered()->mode == Mode::kAppend && (bookmark || KindOf(checkpoint) == "kafka"))
      Warn("{} is appended to, so another run would add its source's rows again, unless it has --full-refresh",
           table.name().ToString());
  }
  return done;
}

}  // namespace lakeload::ops
