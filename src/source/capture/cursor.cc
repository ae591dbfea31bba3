#include <list>
#include <map>

#include "base/clock.h"
#include "base/log.h"
#include "base/time_text.h"
#include "columnar/arrays.h"
#include "columnar/value_text.h"
#include "source/capture/captures.h"
#include "source/capture/cursor_mark.h"
#include "source/capture/feed.h"
#include "source/capture/row_sieve.h"

namespace lakeload::capture {
namespace {

// Nothing where it is NULL or in doubt. A time errs upwards, as a database may round a bound to its column's grain.
std::optional<int64_t> CursorAt(const arrow::Array& values, int64_t row, CursorKind kind, bool is_row_version) {
  constexpr int64_t kMinute = 60'000'000;
  if (values.IsNull(row)) return std::nullopt;
  switch (values.type_id()) {
    case arrow::Type::TIMESTAMP:
      return values.data()->GetValues<int64_t>(1)[row] + kMinute;
    case arrow::Type::INT64:
      return values.data()->GetValues<int64_t>(1)[row];
    case arrow::Type::INT32:
      return values.data()->GetValues<int32_t>(1)[row];
    default:
      break;
  }
  const std::string text = ValueText(values, row);
  if (kind != CursorKind::kNumber) {
    return ParseDateTime(text).transform(
        [](const ParsedTime& time) { return time.micros + (time.has_clock ? kMinute : kMicrosPerDay); });
  }
  int64_t number = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, number, is_row_version ? 16 : 10);
  return parsed.ec == std::errc() && parsed.ptr == end ? std::optional(number) : std::nullopt;
}

// One table's part in a read.
class CursorFeed {
 public:
  CursorFeed(Feed& feed, const Relation& relation, CursorView view, int64_t memory_bytes)
      : feed_(feed),
        columns_(relation.ColumnNames()),
        sieve_(feed.table(), SieveSettings(feed.target(), memory_bytes)) {
    const Target& target = feed.target();
    const CaptureOptions& options = target.options().capture;
    CursorMark before =
        target.starts_afresh() ? CursorMark{view.survey.kind} : CursorMark::FromJson(target.stored()->detail);
    // In SQLite only the values may tell the kind, so there is nothing to compare if either reading had none.
    if (!before.mark && !before.unsettled) before.kind = view.survey.kind;
    if (!view.survey.highest && !view.survey.highest_past) view.survey.kind = before.kind;
    if (before.kind != view.survey.kind) {
      Fail(ErrorKind::kRefused, "{}: the cursor {} has changed its type since the last load. Add --full-refresh",
           target.table().ToString(), options.cursor);
    }
    lowest_ = before.Lowest(options);
    // After a rise in --overlap, an append could not tell which of the rows further back it has.
    if (feed.table().rule().mode == Mode::kAppend) lowest_ = std::max(lowest_, before.remembered_from);
    after_ = before.After(view, lowest_, options);
    if (before.kind == CursorKind::kNumber && view.survey.highest && view.survey.highest < lowest_) {
      Warn(
          "{}: the cursor {} has fallen from {} to {}, and rows below the mark are not read. If it has started again, "
          "add --full-refresh",
          target.table().ToString(), options.cursor, before.mark.value(), *view.survey.highest);
    }
    if (!target.starts_afresh()) WarnOfNewColumns(target);
  }

  std::optional<int64_t> lowest() const { return lowest_; }

  void Write(const BatchPtr& rows, const arrow::Array& cursor, bool is_row_version) {
    std::vector<int32_t> remembered;
    for (int32_t row = 0; row < rows->num_rows(); ++row) {
      if (CursorAt(cursor, row, after_.kind, is_row_version).value_or(INT64_MAX) >= after_.remembered_from)
        remembered.push_back(row);
    }
    const std::vector<int32_t> fresh = sieve_.Sift(*rows, &remembered);
    feed_.Write({.rows = std::ssize(fresh) == rows->num_rows() ? rows : TakeRows(*rows, fresh)});
  }

  void Finish(LoadSink& sink) {
    sieve_.Finish([&](const BatchPtr& rows) {
      feed_.Write({.rows = rows});
      sink.Pause(/*may_commit=*/false);
    });
    Bookmark bookmark = feed_.target().NewBookmark();
    bookmark.detail = after_.ToJson();
    bookmark.detail["columns"] = columns_;
    sieve_.Advance(std::move(bookmark));
  }

 private:
  static RowSieve::Settings SieveSettings(const Target& target, int64_t memory_bytes) {
    return {.table = target.table().ToString(),
            .earlier = target.starts_afresh() ? nullptr : &*target.stored(),
            .memory_bytes = memory_bytes};
  }

  void WarnOfNewColumns(const Target& target) const {
    const Names known = MemberOr(target.stored()->detail, "columns", columns_);
    for (const std::string& column : columns_) {
      if (std::ranges::contains(known, column)) continue;
      Warn(
          "{}: the column {} is new, and is NULL in older rows until they change, whatever the source gave them. "
          "`lakeload reconcile --rows --fix` fills them in",
          target.table().ToString(), column);
    }
  }

  Feed& feed_;
  Names columns_;
  RowSieve sieve_;
  std::optional<int64_t> lowest_;
  CursorMark after_;
};

class CursorRead {
 public:
  CursorRead(const Job& job, Database& database, const Relation& relation)
      : options_(job.options),
        database_(database),
        relation_(relation),
        cursor_(relation.IndexOf(job.options.capture.cursor, "--cursor")) {}

  void Run(Feeds& feeds, LoadSink& sink) {
    Look();
    CheckView();
    if (view_.survey.kind == CursorKind::kNumber && view_.survey.highest) LookAgainOnceSettled();
    for (const FeedGroup& group : GroupByRead(feeds, relation_))
      Read(group, options_.run.memory_bytes / std::ssize(feeds), sink);
  }

 private:
  void Read(const FeedGroup& group, int64_t memory_bytes_each, LoadSink& sink) {
    // A table that is added later reads from the start without holding the others back.
    std::map<std::optional<int64_t>, std::list<CursorFeed>> by_lowest;
    for (Feed* feed : group.feeds) {
      std::list<CursorFeed> made;
      const auto lowest = made.emplace_back(*feed, group.relation, view_, memory_bytes_each).lowest();
      by_lowest[lowest].splice(by_lowest[lowest].end(), made);
    }
    for (auto& [lowest, takers] : by_lowest) {
      const CursorRange range{cursor_, view_.survey.kind, lowest, view_.survey.highest};
      snapshot_->Read(group.relation, range, [&](const BatchPtr& rows) {
        const ArrayPtr values = rows->column(static_cast<int>(cursor_));
        for (CursorFeed& taker : takers) taker.Write(rows, *values, relation_.columns[cursor_].is_row_version);
        sink.Pause(/*may_commit=*/false);
      });
      for (CursorFeed& taker : takers) taker.Finish(sink);
    }
  }

  void Begin() {
    snapshot_.reset();
    snapshot_ = database_.Begin();
    view_.taken_micros = snapshot_->taken_micros();
    view_.oldest_open_micros = snapshot_->oldest_open_micros();
    view_.commits_in_order = database_.engine() == Engine::kSqlite;
  }

  void Look() {
    Begin();
    view_.survey = snapshot_->Survey(relation_, cursor_);
  }

  // Most transactions are short. Once they have ended the mark can rise in this run, and not only in the next.
  void LookAgainOnceSettled() {
    if (!view_.oldest_open_micros || view_.commits_in_order) return;
    view_.just_before = {*view_.survey.highest, view_.taken_micros};
    Backoff backoff(4, std::chrono::milliseconds(20), std::chrono::milliseconds(200));
    for (Begin(); !view_.Settles(*view_.just_before, options_.capture) && backoff.Wait();) Begin();
    view_.survey = snapshot_->Survey(relation_, cursor_);
  }

  void CheckView() const {
    if (options_.capture.overlap_count > 0 && view_.survey.kind != CursorKind::kNumber) {
      Fail(ErrorKind::kUsage, "{}: the cursor {} is a time, so --overlap needs a unit, as in {}m", relation_.Name(),
           options_.capture.cursor, options_.capture.overlap_count);
    }
    if (!view_.oldest_open_micros) {
      Warn(
          "this user cannot see the database's open transactions, so the rows of one that outlasts --overlap can be "
          "missed. `lakeload check` names the grant");
    }
  }

  const Options& options_;
  Database& database_;
  const Relation& relation_;
  size_t cursor_;
  std::unique_ptr<Snapshot> snapshot_;
  CursorView view_;
};

}  // namespace

void CaptureByCursor(const Job& job, Database& database, LoadRunner& runner) {
  const auto read = [&](LoadSink& sink, const Relation& described, const std::vector<Target>& targets) {
    Feeds feeds = OpenFeeds(sink, targets);
    const Relation relation = DeclareTo(feeds, described);
    if (AnyIsWanted(feeds)) CursorRead(job, database, relation).Run(feeds, sink);
  };
  LoadSubject(job, database, runner, read);
}

}  // namespace lakeload::capture
