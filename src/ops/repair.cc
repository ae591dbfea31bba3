#include "ops/repair.h"

#include "columnar/arrays.h"
#include "load/loader.h"
#include "source/capture/bookmark.h"

namespace lakeload::ops {
namespace {

// The digests describe the rows that the table had before. A diff of files sees for itself that a load has followed.
void KeepCheckpoint(TableSink& table, const std::string& source) {
  std::optional<capture::Bookmark> bookmark = table.Resume(source).transform(capture::Bookmark::Parse);
  if (!bookmark) return;
  bookmark->has_digests = false;
  table.Advance(bookmark->Format());
}

// Changes with positions are put in order whenever they land. Others would undo a load that has read the source later.
void RequireNoLoadSince(Comparison& comparison) {
  comparison.table().Look();
  const Ledger* ledger = comparison.table().ledger();
  if (ledger != nullptr && (!comparison.reading_position().empty() || ledger->head() == comparison.head_at_start()))
    return;
  Fail(ErrorKind::kRetry, "{} was loaded by another run while it was compared, so nothing is repaired. Run it again",
       comparison.table().name().ToString());
}

ChangeBatch ChangesFor(Fault fault, const BatchPtr& rows, const Comparison& comparison, bool marks_deletes) {
  const int64_t count = rows->num_rows();
  ChangeBatch changes{.rows = rows, .origin = [&](int64_t) { return "the repair of " + comparison.stream().name; }};
  if (fault == Fault::kExtra) {
    changes.deletes = std::static_pointer_cast<arrow::BooleanArray>(Repeated(arrow::BooleanScalar(true), count));
    changes.deletes_have_values = marks_deletes;
  }
  if (!comparison.reading_position().empty()) {
    changes.positions = Repeated(arrow::StringScalar(comparison.reading_position()), count);
    changes.commit_times = Repeated(arrow::TimestampScalar(comparison.reading_micros(), TimestampType()), count);
  }
  return changes;
}

}  // namespace

std::string ObstacleToRepair(const Comparison& comparison, const RowMatcher::Tally& tally) {
  const WriteRule& rule = comparison.rule();
  if (rule.mode == Mode::kOverwrite) return "every load replaces this table, so load it again";
  if (rule.mode == Mode::kAppend) return "an append changes no rows. Replace them with `lakeload load --full-refresh`";
  if (rule.mode == Mode::kHistory && !comparison.settings().order_by.empty()) {
    return "this history goes by --order-by, which gives a repair no time of its own. `lakeload load --full-refresh` "
           "closes the extra keys";
  }
  const int64_t extra = tally.faults[std::to_underlying(Fault::kExtra)];
  if (tally.source_rows == 0 && tally.newer == 0 && !comparison.options().table.allow_empty) {
    return std::format("the source has no rows, so a repair would delete all {}. If that is meant, add --allow-empty",
                       WithCommas(extra));
  }
  return "";
}

TableReport Repair(Comparison& comparison, const RowMatcher::Tally& tally, Destination& destination,
                   Progress& progress) {
  Options options = comparison.options();
  StreamHeader stream = comparison.stream();
  stream.inputs.clear();
  stream.is_whole = false;
  // A table with no bookkeeping for deletes is to gain none, so its rows go as a Singer tap's hard deletes do.
  const bool marks_deletes = tally.faults[std::to_underlying(Fault::kExtra)] > 0 &&
                             comparison.rule().mode == Mode::kUpsert && !comparison.settings().changes.deletes;
  if (marks_deletes) {
    stream.deleted_at = kOpColumn;
    options.singer.hard_delete = true;
  }
  stream.options = std::make_shared<const Options>(options);

  // The rows can be drained only once.
  FunctionSource source(/*is_pipe=*/true, [&](LoadSink& sink) {
    TableSink& table = sink.Open(stream);
    RequireNoLoadSince(comparison);
    KeepCheckpoint(table, comparison.source());
    for (const Comparison::Declaration& declared : comparison.declarations())
      table.Declare(declared.columns, declared.where);
    if (comparison.declarations().empty()) {
      std::vector<SourceColumn> columns;
      for (const FieldPtr& field : comparison.table().state()->schema->fields()) {
        if (std::ranges::contains(table.rule().key, field->name()) ||
            std::ranges::contains(table.settings().order_by, field->name()))
          columns.push_back({field->name()});
      }
      table.Declare(columns, stream.name, /*for_deletes=*/true);
    }
    comparison.matcher().Drain([&](Fault fault, const BatchPtr& rows) {
      if (fault != Fault::kDuplicated) table.Write(ChangesFor(fault, rows, comparison, marks_deletes));
      sink.Pause(/*may_commit=*/false);
    });
  });
  const Options run{.run = options.run};
  TableReport made;
  Loader(destination, run, progress, [&](const LoadReport& report) {
    if (!report.tables.empty()) made = report.tables.front();
  }).Load(source);
  return made;
}

}  // namespace lakeload::ops
