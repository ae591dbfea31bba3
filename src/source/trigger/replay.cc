#include "source/trigger/replay.h"

#include "base/log.h"
#include "columnar/arrays.h"
#include "columnar/row_encoding.h"
#include "source/capture/bad_values.h"

namespace lakeload::trigger {
namespace {

// Each key's last event, where that may not tell how the key ended. A row that was only in the way counts last.
constexpr const char* kDoubtfulKeys = R"(
WITH lakeload_last AS (
  SELECT * FROM (
    SELECT e.*, ROW_NUMBER() OVER (PARTITION BY {0} ORDER BY lakeload_op = 'R', lakeload_minor DESC) AS lakeload_rank,
           COUNT(*) OVER w AS lakeload_count, MAX(lakeload_minor) OVER w AS lakeload_top,
           MAX(lakeload_micros) OVER w AS lakeload_latest
    FROM ({1}) e WHERE lakeload_minor > {2} WINDOW w AS (PARTITION BY {0})) ranked
  WHERE lakeload_rank = 1 AND (lakeload_count > 1 OR lakeload_op NOT IN ('I', 'U'))))";

constexpr const char* kRowsThatDiffer = R"(
SELECT lakeload_top AS lakeload_minor, 'U' AS lakeload_op, lakeload_latest AS lakeload_micros, {0}
FROM lakeload_last l JOIN {1} t ON {2} WHERE {3} AND (lakeload_op IN ('D', 'O') OR {4}))";

constexpr const char* kRowsThatAreGone = R"(
UNION ALL SELECT lakeload_top, 'D', lakeload_latest, {0} FROM lakeload_last l
WHERE lakeload_op NOT IN ('D', 'O') AND {3} AND NOT EXISTS (SELECT 1 FROM {1} t WHERE {2}))";

// After every change of the reading, and before a repair.
constexpr uint64_t kRereadMinor = UINT64_MAX - 1;

class Replayer {
 public:
  Replayer(const ChangeTable& changes, capture::Snapshot& snapshot, const capture::Relation& relation,
           const Cohort& cohort, uint64_t reading, LoadSink& sink)
      : changes_(changes),
        snapshot_(snapshot),
        relation_(relation),
        cohort_(cohort),
        reading_(reading),
        sink_(sink),
        range_{cohort.mark, !cohort.added_columns.empty()},
        columns_(relation.ColumnNames()) {
    for (const size_t column : cohort.key) key_.push_back(columns_[column]);
  }

  bool Run() {
    ReadEvents(changes_.Events(columns_, range_), /*are_corrections=*/false);
    // A key that the database keeps unique at every moment is told truly by changes that are in order.
    const bool is_trusted = !changes_.may_misreport() && std::ranges::is_permutation(key_, relation_.key);
    if (has_events_ && !key_.empty() && !is_trusted) ReadEvents(Corrections(), /*are_corrections=*/true);
    RereadAddedColumns();
    return truncated_at_ > 0;
  }

 private:
  // The table has the last word on a key. Two rows can share one for a while, so that the delete of the one is recorded
  // after the insert of the other.
  std::string Corrections() const {
    const bool compares = changes_.may_misreport();
    Names identity = changes_.Quoted(key_);
    Names equal;
    Names alike;
    for (const std::string& name : key_) {
      const std::string column = changes_.database().QuoteName(name);
      // Each way round, as the left side gives the collation: one finds the index, and the other tells case apart.
      equal.push_back(std::format("t.{0} = l.{0} AND l.{0} = t.{0}", column));
      alike.push_back(changes_.EqualOrBothNull("t." + column, "l." + column));
      const std::string spelling = changes_.Spelling(column);
      if (spelling.empty() || !LandsAsSpelled(name)) continue;
      identity.push_back(spelling);
      equal.push_back(std::format("{} = {}", changes_.Spelling("t." + column), changes_.Spelling("l." + column)));
      alike.push_back(equal.back());
    }
    const Names key = changes_.Quoted(key_, "l.");
    const std::string is_whole = Join(key, " IS NOT NULL AND ") + " IS NOT NULL";
    std::string sql =
        std::format(kDoubtfulKeys, Join(identity), changes_.Events(compares ? columns_ : key_, range_), truncated_at_);
    sql += CorrectionsWhere(is_whole, Join(equal, " AND "));
    // Only SQLite lets a primary key hold NULL. A key that is all NULL is a bad row.
    const bool may_hold_null =
        changes_.database().engine() == capture::Engine::kSqlite || !std::ranges::is_permutation(key_, relation_.key);
    if (key_.size() == 1 || !may_hold_null) return sql;
    const std::string is_partly_null =
        std::format("NOT ({}) AND ({} IS NOT NULL)", is_whole, Join(key, " IS NOT NULL OR "));
    return sql + "\nUNION ALL" + CorrectionsWhere(is_partly_null, Join(alike, " AND "));
  }

  // For the doubtful keys that meet `condition`. `match` finds their rows in the table.
  std::string CorrectionsWhere(const std::string& condition, const std::string& match) const {
    const Names recorded = changes_.Quoted(columns_, "l.");
    const Names present = changes_.Quoted(columns_, "t.");
    const std::string table = changes_.source_table();
    std::string sql =
        std::format(kRowsThatDiffer, Join(present), table, match, condition, changes_.Differ(recorded, present));
    if (changes_.may_misreport()) sql += std::format(kRowsThatAreGone, Join(recorded), table, match, condition);
    return sql;
  }

  // Then values that the database takes for equal, such as 1.0 and 1.00, are different keys. A map may join them again.
  bool LandsAsSpelled(const std::string& column) const {
    const auto is_text = [](const TypePtr& type) { return !type || type->id() == arrow::Type::STRING; };
    return is_text(relation_.columns[relation_.IndexOf(column, "the key")].type_read()) &&
           std::ranges::all_of(cohort_.feeds, [&](const capture::Feed* feed) {
             return !feed->target().options().transform.is_set() && is_text(feed->table().SettledType(column));
           });
  }

  void ReadEvents(const std::string& query, bool are_corrections) {
    capture::Relation events{.selection = {.query = query},
                             .columns = relation_.columns,
                             .notes_bad_values = relation_.notes_bad_values,
                             .has_own_sql = true};
    events.columns.insert(events.columns.end(), {{"lakeload_minor", arrow::int64(), "bigint"},
                                                 {"lakeload_op", arrow::utf8(), "text"},
                                                 {"lakeload_micros", arrow::int64(), "bigint"}});
    // An old row is judged by the row after it, so a batch's last waits for the next batch.
    BatchPtr held;
    try {
      snapshot_.Read(events, std::nullopt, [&](const BatchPtr& read) {
        const BatchPtr batch = held ? Unwrap(arrow::ConcatenateRecordBatches({held, read})) : read;
        if (batch->num_rows() == 0) return;
        const int64_t last = batch->num_rows() - 1;
        held = EventAt(*OpsOf(*batch), last) == Event::kOldRow ? batch->Slice(last) : nullptr;
        Write(*batch, held ? last : last + 1, are_corrections);
      });
      if (held) Write(*held, 1, are_corrections);
    } catch (const Error& error) {
      std::string_view why = error.what();
      // A recorded row is cast to the table's type, so it must meet the constraints that its domains have by now.
      const bool breaks_domain =
          error.kind() == ErrorKind::kRefused && why.contains("PostgreSQL: ") && why.contains("domain ");
      if (error.kind() != ErrorKind::kBadInput && !breaks_domain) throw;
      if (why.starts_with(events.Name())) why.remove_prefix(events.Name().size() + 2);
      Fail(error.kind(), "a recorded change of {}: {}. As the change is kept, a corrected table needs --full-refresh",
           relation_.Name(), why);
    }
  }

  static std::shared_ptr<arrow::StringArray> OpsOf(const arrow::RecordBatch& batch) {
    return std::static_pointer_cast<arrow::StringArray>(batch.GetColumnByName("lakeload_op"));
  }
  static Event EventAt(const arrow::StringArray& ops, int64_t row) { return static_cast<Event>(ops.Value(row).at(0)); }

  // Takes the first `count` events.
  void Write(const arrow::RecordBatch& batch, int64_t count, bool are_corrections) {
    has_events_ = true;
    const std::shared_ptr<arrow::StringArray> ops = OpsOf(batch);
    const arrow::Int64Array minors(batch.GetColumnByName("lakeload_minor")->data());
    const arrow::Int64Array times(batch.GetColumnByName("lakeload_micros")->data());
    const arrow::ArrayVector key = ColumnsOf(batch, key_);
    const auto keeps_key = [&](int32_t row) {
      return !key.empty() && row + 1 < batch.num_rows() && EventAt(*ops, row + 1) == Event::kNewRow &&
             EncodedRow(key, row) == EncodedRow(key, row + 1);
    };
    std::vector<int32_t> kept;
    std::vector<bool> deletes;
    capture::Captured captured;
    for (int32_t row = 0; row < count; ++row) {
      const Event event = EventAt(*ops, row);
      const capture::Position position{reading_, static_cast<uint64_t>(minors.Value(row))};
      if (event == Event::kLost) {
        Fail(ErrorKind::kRefused, "a change of {} could not be recorded, as the table was altered. Add --full-refresh",
             relation_.Name());
      }
      if (event == Event::kTruncate) {
        truncated_at_ = std::max(truncated_at_, position.minor);
        for (capture::Feed* feed : cohort_.feeds) feed->Truncate(position, times.Value(row));
      } else if (event != Event::kInTheWay && (event != Event::kOldRow || !keeps_key(row))) {
        kept.push_back(row);
        deletes.push_back(event == Event::kDelete || event == Event::kOldRow);
        captured.positions.push_back(position);
      }
    }
    arrow::ArrayVector columns;
    for (const ArrayPtr& column : ColumnsOf(batch, columns_))
      columns.push_back(std::ssize(kept) == batch.num_rows() ? column : TakeRows(*column, kept));
    captured.rows = arrow::RecordBatch::Make(relation_.Schema(), std::ssize(kept), std::move(columns));
    if (const ArrayPtr notes = batch.GetColumnByName(capture::kBadValuesColumn))
      captured.rows = Unwrap(
          captured.rows->AddColumn(captured.rows->num_columns(), capture::kBadValuesColumn, TakeRows(*notes, kept)));
    captured.deletes = std::static_pointer_cast<arrow::BooleanArray>(BooleansOf(deletes));
    captured.commit_times = Unwrap(TakeRows(times, kept)->View(TimestampType()));
    for (capture::Feed* feed : cohort_.feeds) {
      // A correction takes the place of the event that it corrects, or follows it where all events are kept.
      capture::Captured own = captured;
      if (are_corrections && feed->key().empty()) {
        for (capture::Position& position : own.positions) ++position.minor;
      }
      feed->Write(own);
    }
    sink_.Pause(/*may_commit=*/false);
  }

  // No trigger fires for the values that a new column starts with, and older triggers leave it out.
  void RereadAddedColumns() {
    Names added = cohort_.added_columns;
    std::erase_if(added, [this](const std::string& column) { return !std::ranges::contains(columns_, column); });
    if (added.empty()) return;
    Info("{}: the rows are read again that have a value in the new {} {}", relation_.Name(),
         added.size() == 1 ? "column" : "columns", Join(added));
    capture::Relation filled = relation_;
    filled.has_own_sql = true;
    filled.selection.filter = std::format("NOT ({} IS NULL)", Join(changes_.Quoted(added), " IS NULL AND "));
    snapshot_.Read(filled, std::nullopt, [&](const BatchPtr& rows) {
      const capture::Captured captured{
          .rows = rows,
          .positions = {{reading_, kRereadMinor}},
          .commit_times =
              Repeated(arrow::TimestampScalar(snapshot_.taken_micros(), TimestampType()), rows->num_rows())};
      for (capture::Feed* feed : cohort_.feeds) feed->Write(captured);
      sink_.Pause(/*may_commit=*/false);
    });
  }

  const ChangeTable& changes_;
  capture::Snapshot& snapshot_;
  const capture::Relation& relation_;
  const Cohort& cohort_;
  const uint64_t reading_;
  LoadSink& sink_;
  const EventRange range_;
  const Names columns_;
  Names key_;
  bool has_events_ = false;
  uint64_t truncated_at_ = 0;
};

}  // namespace

bool Replay(const ChangeTable& changes, capture::Snapshot& snapshot, const capture::Relation& relation,
            const Cohort& cohort, uint64_t reading, LoadSink& sink) {
  return Replayer(changes, snapshot, relation, cohort, reading, sink).Run();
}

}  // namespace lakeload::trigger
