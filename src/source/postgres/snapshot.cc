#include "source/postgres/snapshot.h"

#include <deque>

#include "base/clock.h"
#include "base/log.h"
#include "base/number_text.h"
#include "base/threads.h"
#include "base/time_text.h"
#include "source/postgres/copy_reader.h"
#include "source/postgres/select.h"

namespace lakeload::postgres {
namespace {

using capture::CursorKind;

constexpr int kMostConnections = 4;
constexpr int64_t kPagesPerRange = 512;
constexpr int64_t kFewestPagesToSplit = 2048;

// A policy makes a read fail instead of hiding rows, unless the URL itself sets row_security.
constexpr const char* kSeeAllRows =
    "SELECT set_config(name, 'off', true) FROM pg_settings WHERE name = 'row_security' AND source <> 'client'";

// The pages of a table and its descendants: of all, of the largest, and how many have any. No row unless each can be
// read by ranges of pages, which takes a grant on the whole table.
constexpr const char* kMeasureTable = R"(
WITH RECURSIVE member(id) AS (SELECT {0} UNION SELECT inhrelid FROM pg_inherits JOIN member ON inhparent = id)
SELECT sum(pages), max(pages), count(*) FILTER (WHERE pages > 0)
FROM member JOIN pg_class c ON c.oid = id LEFT JOIN pg_am a ON a.oid = relam,
     LATERAL (SELECT coalesce(pg_relation_size(id), 0) / current_setting('block_size')::int AS pages) AS size
HAVING bool_and(relkind = 'p' OR (relkind IN ('r', 'm') AND amname = 'heap')) AND has_table_privilege({0}, 'SELECT'))";

// The tables that this transaction has read which are not those of its view: pg_class is read as of the view, while the
// functions tell the present.
constexpr const char* kFindReplaced = R"(
SELECT present.identity
FROM pg_locks l LEFT JOIN pg_class c ON c.oid = l.relation, pg_identify_object('pg_class'::regclass, l.relation, 0) present
WHERE l.pid = pg_backend_pid() AND l.locktype = 'relation' AND l.relation >= 16384
  AND present.type IN ('table', 'materialized view')
  AND (c.oid IS NULL OR present.name <> quote_ident(c.relname) OR pg_relation_filenode(c.oid) <> c.relfilenode))";

// Nothing for NULL, and for what lies outside the calendar.
std::optional<int64_t> MicrosOf(const std::optional<std::string>& text) {
  return text.and_then(ParseDateTime).transform([](const ParsedTime& time) { return time.micros; });
}

std::optional<int64_t> FindOldestOpen(Connection& connection) {
  const capture::TextRows open = connection.Run(
      std::format("SELECT least(min(xact_start), now()), clock_timestamp() FROM pg_stat_activity "
                  "WHERE datname = current_database() AND backend_type NOT IN ('autovacuum worker', 'walsender') "
                  "HAVING {} AND NOT pg_is_in_recovery() AND bool_and(state IS DISTINCT FROM 'disabled')",
                  kSeesActivity));
  if (open.empty()) return std::nullopt;
  // Nothing tells when a prepared transaction began. Most end within moments; one that stays may be of any age.
  const std::string prepared =
      std::format("SELECT FROM pg_prepared_xacts WHERE database = current_database() AND prepared <= {}",
                  Connection::QuoteText(*open[0][1]));
  for (Backoff backoff(5, std::chrono::milliseconds(10), std::chrono::milliseconds(100));
       !connection.Run(prepared).empty();) {
    if (!backoff.Wait()) return 0;
  }
  return MicrosOf(open[0][0]);
}

// Gives the server's clock.
int64_t BeginView(Connection& connection, const std::string& exported) {
  const std::string import =
      exported.empty() ? "" : std::format("SET TRANSACTION SNAPSHOT {};", Connection::QuoteText(exported));
  return MicrosOf(connection.Run(std::format("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {} {}; "
                                             "SELECT clock_timestamp()",
                                             import, kSeeAllRows))[0][0])
      .value();
}

// The user's own SQL, and a view's, means what it does in the user's sessions. A table's values are printed in UTC, as
// the log prints them.
void SetZoneFor(Connection& connection, const capture::Relation& relation) {
  const capture::Selection& selection = relation.selection;
  std::string has_users_sql = relation.has_own_sql ? "false" : "true";
  if (selection.query.empty() && selection.filter.empty())
    has_users_sql = std::format("(SELECT relkind = 'v' FROM pg_class WHERE oid = {})", OidOf(selection.table));
  connection.Run(
      std::format("SELECT set_config(name, CASE WHEN {} THEN reset_val ELSE 'UTC' END, true) FROM pg_settings WHERE "
                  "name = 'TimeZone'",
                  has_users_sql));
}

class PostgresSnapshot final : public capture::Snapshot {
 public:
  PostgresSnapshot(const std::string& url, const std::string& exported)
      : url_(url),
        connection_(url),
        oldest_open_micros_(exported.empty() ? FindOldestOpen(connection_) : std::nullopt),
        taken_micros_(BeginView(connection_, exported)) {}

  int64_t taken_micros() const override { return taken_micros_; }
  std::optional<int64_t> oldest_open_micros() const override { return oldest_open_micros_; }
  capture::TextRows Run(const std::string& sql) override { return connection_.Run(sql); }

  void Read(const capture::Relation& relation, const std::optional<capture::CursorRange>& range,
            const capture::TakeBatch& take) override {
    connection_.set_subject(relation.Name());
    SetZoneFor(connection_, relation);
    CopyPlan plan{.wires = WiresOf(relation)};
    Names list;
    for (size_t column = 0; column < plan.wires.size(); ++column)
      list.push_back(ExpressionOf(relation.columns[column], plan.wires[column]));
    std::string select = SelectFrom(relation.selection, Join(list));
    if (range) select += " AND " + ConditionOf(relation, *range);
    // Planning locks every partition, and checks the grants.
    connection_.Execute(select + " LIMIT 0");
    RefuseIfReplaced();

    // What has changed since a mark is little, and is best found through an index.
    const bool may_split = relation.selection.query.empty() && !(range && range->lowest);
    const Ranges ranges = may_split ? SplitTable(relation.selection.table) : Ranges();
    std::deque<Connection> helpers = ranges.count > 1 ? OpenHelpers(select) : std::deque<Connection>();
    std::vector<Connection*> connections = {&connection_};
    for (Connection& helper : helpers) {
      helper.set_subject(relation.Name());
      SetZoneFor(helper, relation);
      connections.push_back(&helper);
    }
    plan.parts = helpers.empty() ? 1 : ranges.count;
    plan.select = [&](int64_t part) {
      std::string sql = select;
      if (part > 0) sql += std::format(" AND ctid >= '({},0)'", part * ranges.pages);
      if (std::cmp_less(part + 1, plan.parts)) sql += std::format(" AND ctid < '({},0)'", (part + 1) * ranges.pages);
      return sql;
    };
    ReadCopies(connections, relation, plan, take);
    // A function takes its locks only when it runs.
    RefuseIfReplaced();
  }

  capture::CursorSurvey Survey(const capture::Relation& relation, size_t cursor) override {
    const capture::Column& column = relation.columns[cursor];
    capture::CursorSurvey survey{.kind = KindOf(relation, column)};
    const std::string name = Connection::QuoteName(column.name);
    connection_.set_subject(relation.Name());
    SetZoneFor(connection_, relation);
    const auto highest = [&](const std::string& condition) {
      return Run(SelectFrom(relation.selection, std::format("pg_catalog.max({})", name)) + condition)[0][0];
    };
    const std::optional<std::string> text = highest("");
    if (!text) return survey;
    if (survey.kind == CursorKind::kNumber) {
      survey.highest = IntegerOf<int64_t>(*text);
      if (!survey.highest) {
        Fail(ErrorKind::kUsage, "{}, column {}: a cursor is a whole number of 64 bits, but this one has reached {}",
             relation.Name(), column.name, Excerpt(*text));
      }
      return survey;
    }
    const int64_t now = survey.kind == CursorKind::kInstant ? taken_micros_ : LocalClock();
    survey.highest = MicrosOf(text);
    survey.highest_past = survey.highest && *survey.highest <= now
                              ? survey.highest
                              : MicrosOf(highest(std::format(" AND {} <= {}", name, TimeLiteral(now, survey.kind))));
    return survey;
  }

 private:
  struct Ranges {
    int64_t count = 1;
    int64_t pages = 0;  // Of each but the last, which has no end.
  };

  static int ConnectionCount() { return std::clamp(CoreCount(), 2, kMostConnections); }

  static CursorKind KindOf(const capture::Relation& relation, const capture::Column& column) {
    const arrow::DataType& type = *column.type;
    if (type.Equals(TimestampType())) return CursorKind::kInstant;
    if (type.Equals(TimestampNtzType()) || type.id() == arrow::Type::DATE32) return CursorKind::kLocalTime;
    if (arrow::is_integer(type.id()) ||
        (type.id() == arrow::Type::DECIMAL128 && static_cast<const arrow::DecimalType&>(type).scale() == 0))
      return CursorKind::kNumber;
    Fail(ErrorKind::kUsage, "--cursor needs a whole number, a date or a timestamp, but column {} of {} is {}",
         column.name, relation.Name(), column.declared);
  }

  // As it reads in the zone that sessions have by default.
  int64_t LocalClock() {
    return MicrosOf(Run(std::format("SELECT {} AT TIME ZONE reset_val FROM pg_settings WHERE name = 'TimeZone'",
                                    TimeLiteral(taken_micros_, CursorKind::kInstant)))[0][0])
        .value();
  }

  // Binary values do not name their types, so these are looked up again, under a lock.
  std::vector<Wire> WiresOf(const capture::Relation& relation) {
    const std::vector<TypedColumn> present = ColumnsOfStatement(connection_, SelectColumns(relation));
    std::vector<Wire> wires;
    for (const auto& [column, now] : std::views::zip(relation.columns, present)) {
      if (!column.as_text && !column.type->Equals(now.column.type)) {
        Fail(ErrorKind::kRetry, "{}: column {} has just changed from {} to {}. Run it again", relation.Name(),
             column.name, column.declared, now.column.declared);
      }
      wires.push_back(column.as_text ? Wire::kOutputText : now.wire);
    }
    return wires;
  }

  // A table that is truncated or rewritten after a view was fixed, and before it is locked, looks empty in that view.
  void RefuseIfReplaced() {
    const capture::TextRows replaced = Run(kFindReplaced);
    if (replaced.empty()) return;
    Fail(ErrorKind::kRetry, "{} was truncated, rewritten or replaced just as it was to be read. Run it again",
         *replaced[0][0]);
  }

  // A range takes the same pages of each partition, and has to plan them all, so there are fewer the more those are.
  Ranges SplitTable(const capture::SourceName& table) {
    // Older servers would scan the whole table for each range.
    if (PQserverVersion(connection_.get()) < 140000) return {};
    const capture::TextRows size = Run(std::format(kMeasureTable, OidOf(table)));
    const int64_t pages = size.empty() ? 0 : std::stoll(*size[0][0]);
    if (pages < kFewestPagesToSplit) return {};
    const int64_t count = std::max<int64_t>(pages / kPagesPerRange / std::stoll(*size[0][2]), ConnectionCount());
    return {.count = count, .pages = std::stoll(*size[0][1]) / count + 1};
  }

  // As many as the server admits. One that waited for its locks could queue behind a statement that waits for ours,
  // which is a deadlock that the server cannot see.
  std::deque<Connection> OpenHelpers(const std::string& select) {
    const std::string exported = *Run("SELECT pg_export_snapshot()")[0][0];
    std::deque<Connection> helpers;
    try {
      while (std::ssize(helpers) + 1 < ConnectionCount()) {
        Connection helper(url_);
        BeginView(helper, exported);
        helper.Execute(std::format("SET lock_timeout = 100; {} LIMIT 0; RESET lock_timeout", select));
        helpers.push_back(std::move(helper));
      }
    } catch (const Error& error) {
      Info("reading over {}, as another failed: {}", Counted(std::ssize(helpers) + 1, "connection"), error.what());
    }
    return helpers;
  }

  const std::string url_;
  Connection connection_;
  const std::optional<int64_t> oldest_open_micros_;
  const int64_t taken_micros_;
};

}  // namespace

std::unique_ptr<capture::Snapshot> BeginSnapshot(const std::string& url, const std::string& exported) {
  return std::make_unique<PostgresSnapshot>(url, exported);
}

}  // namespace lakeload::postgres
