#include "ops/reconcile.h"

#include "base/log.h"
#include "columnar/value_text.h"
#include "load/loader.h"
#include "ops/repair.h"
#include "source/capture/feed.h"

namespace lakeload::ops {
namespace {

using Status = Reconciliation::Status;

Json ExamplesOf(Comparison& comparison, Fault fault) {
  const Names& key = comparison.rule().key;
  Json examples = Json::array();
  for (const BatchPtr& row : comparison.matcher().Examples(fault)) {
    Json& values = examples.emplace_back(Json::object());
    for (const std::string& name : key.empty() ? row->schema()->field_names() : key) {
      const ArrayPtr column = row->GetColumnByName(name);
      values[name] = column->IsNull(0) ? Json() : Json(ValueText(*column, 0));
    }
  }
  return examples;
}

void LogCatchUp(const LoadReport& report) {
  for (const TableReport& table : report.tables) {
    if (table.status == LoadStatus::kLoaded && table.counts.read > 0)
      Info("{}: caught up: {}", table.table.ToString(), table.counts.ToString());
  }
}

}  // namespace

void Reconciliation::SetError(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& thrown) {
    status = dynamic_cast<const NotComparable*>(&thrown) != nullptr ? Status::kSkipped : Status::kFailed;
    error = Error::From(thrown);
  }
}

void Reconciler::ReconcileJob(const capture::Job& job, capture::Database& database, const CatchUp& catch_up) {
  Loader loader(destination_, job.options, progress_, LogCatchUp);
  std::function<void()> follow;
  if (asked_.fixes && (job.capture == Capture::kLog || job.capture == Capture::kTrigger))
    follow = [&] { catch_up(loader); };
  // The catch-up that ends one reading serves as the start of the next.
  bool is_behind = follow != nullptr;
  for (const capture::Subject& subject : job.subjects) {
    try {
      if (is_behind) follow();
      is_behind = false;
      ReconcileSubject(subject, database, loader, follow);
    } catch (const std::exception& failure) {
      progress_.step = nullptr;
      for (const Options& options : subject.tables)
        report_({.table = TableName::Parse(options.table.table), .error = Error::From(failure)});
    }
  }
}

// With writers at work, no reading of the source matches one place in its log. So the table catches up both before and
// after the reading. A key that no change has touched in between was the same throughout, and can be compared; any
// other has just been loaded. The repair ranks below all those changes, so it cannot undo one, nor lend its values to
// an earlier one that leaves some unchanged.
void Reconciler::ReconcileSubject(const capture::Subject& subject, capture::Database& database, LoadRunner& runner,
                                  const std::function<void()>& catch_up) {
  const Options& options = subject.tables.front();
  ComparingSink sink(destination_, options, asked_, options.run.memory_bytes / 4 / std::ssize(subject.tables),
                     progress_);
  const capture::Relation described = database.Describe(subject.selection);
  capture::Feeds feeds = OpenFeeds(sink, TargetsOf(subject, runner, database, described));
  if (!AnyIsWanted(feeds)) return ReportAll(sink);
  const capture::Relation relation = DeclareTo(feeds, described);
  progress_.rows = 0;
  progress_.step = "reading";
  std::unique_ptr<capture::Snapshot> snapshot = database.Begin();
  const int64_t taken_micros = snapshot->taken_micros();
  for (const capture::FeedGroup& group : GroupByRead(feeds, relation)) {
    snapshot->Read(group.relation, std::nullopt, [&](const BatchPtr& rows) {
      for (capture::Feed* feed : group.feeds) feed->Write({.rows = rows});
    });
  }
  snapshot.reset();

  if (catch_up) {
    for (const capture::Feed& feed : feeds) {
      if (!feed.is_wanted() || feed.target().starts_afresh() || feed.table().settings().ordering.empty()) continue;
      const auto name_of = [](Comparison& comparison) { return comparison.table().name(); };
      std::ranges::find(sink.comparisons(), feed.target().table(), name_of)
          ->SetReadingPosition(feed.TextOf(feed.target().stored()->RepairPosition()), taken_micros);
    }
    catch_up();
  }
  ReportAll(sink);
}

void Reconciler::ReconcileFiles(Source& source, const Options& options) {
  ComparingSink sink(destination_, options, asked_, options.run.memory_bytes / 8, progress_);
  source.Read(sink);
  ReportAll(sink);
}

void Reconciler::ReportAll(ComparingSink& sink) {
  for (Comparison& comparison : sink.comparisons()) report_(Conclude(comparison));
  for (const auto& [table, failure] : sink.failures()) {
    Reconciliation found{.table = table};
    found.SetError(failure);
    report_(found);
  }
}

Reconciliation Reconciler::Conclude(Comparison& comparison) {
  Reconciliation found{.table = comparison.table().name(),
                       .compared_rows = asked_.compares_rows || comparison.rule().key.empty()};
  try {
    found.tally = comparison.Finish();
    for (size_t fault = 0; fault < kFaultCount; ++fault)
      found.examples[fault] = ExamplesOf(comparison, static_cast<Fault>(fault));
    found.status = std::ranges::max(found.tally.faults) == 0 ? Status::kEqual : Status::kDiffers;
    if (found.status == Status::kDiffers && asked_.fixes) Mend(comparison, found);
  } catch (const std::exception&) {
    found.SetError(std::current_exception());
  }
  progress_.step = nullptr;
  return found;
}

void Reconciler::Mend(Comparison& comparison, Reconciliation& found) {
  found.note = ObstacleToRepair(comparison, found.tally);
  if (!found.note.empty()) return;
  const int64_t duplicated = found.tally.faults[std::to_underlying(Fault::kDuplicated)];
  if (std::ranges::fold_left(found.tally.faults, int64_t{0}, std::plus()) > duplicated)
    found.repair = Repair(comparison, found.tally, destination_, progress_);
  // A row that was deleted while the source was read looks missing, and its repair is rightly stale.
  const int64_t stale = found.repair && comparison.reading_position().empty() ? found.repair->counts.skipped : 0;
  if (duplicated > 0) {
    found.note = "another writer has put some keys in more than once. Delete the copies, and repair the table again";
  } else if (stale > 0) {
    found.note = std::format(
        "the table keeps {}, as it has a higher --order-by or a column that the input lacks. `lakeload load --mode "
        "overwrite` replaces all its rows",
        Counted(stale, "row"));
  } else {
    found.status = Status::kRepaired;
  }
}

}  // namespace lakeload::ops
