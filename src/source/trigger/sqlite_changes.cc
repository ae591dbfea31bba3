#include "source/trigger/change_table.h"

// There is one writer at a time, so a mark is the highest number that has been drawn.
namespace lakeload::trigger {
namespace {

// The copies of the columns have no type, so that each value is kept as it is.
constexpr const char* kSqliteChanges = R"(CREATE TABLE {} (
  lakeload_seq INTEGER PRIMARY KEY AUTOINCREMENT,
  lakeload_op TEXT,
  lakeload_micros INTEGER DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) * 1000),
  {}
))";

constexpr const char* kSqliteSubscribers = R"(CREATE TABLE {} (
  claim TEXT PRIMARY KEY,
  subscriber TEXT NOT NULL,
  reading INTEGER NOT NULL,
  mark INTEGER,
  claimed_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
))";

// The columns of each unique index, and of a primary key that is the rowid. An expression has no name.
constexpr const char* kSqliteUniqueColumns = R"(
SELECT i.name, p.name, p.coll, i.partial, p.seqno
FROM pragma_index_list({0}) i JOIN pragma_index_xinfo(i.name) p WHERE i."unique" AND p."key"
UNION ALL SELECT '', name, 'BINARY', 0, 0 FROM pragma_table_xinfo({0})
WHERE pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list({0}) WHERE origin = 'pk') ORDER BY 1, 5)";

// In short steps, as each keeps the application from writing.
constexpr const char* kSqlitePurge = R"(
DELETE FROM {0} WHERE lakeload_seq IN (
  SELECT lakeload_seq FROM {0} WHERE lakeload_seq <= (SELECT min(coalesce(mark, 0)) FROM {1}) LIMIT {2}))";
constexpr int kSqlitePurgeRows = 20'000;

constexpr std::array kSqliteTriggers = {"insert", "update", "delete", "pre_insert", "pre_update"};

class SqliteChanges final : public ChangeTable {
 public:
  SqliteChanges(capture::Database& database, const capture::SourceName& source) : ChangeTable(database, source) {}

  Installation Inspect() override {
    const std::string name = Text(source().name);
    if (Value(std::format("SELECT type FROM pragma_table_list({}) WHERE schema = 'main'", name)) != "table")
      Refuse("it is not a plain table");
    const Names columns = Values(std::format("SELECT name FROM pragma_table_xinfo({})", name));
    for (const std::string& column : columns) CheckColumnName(column);
    const Names recorded =
        Values(std::format("SELECT name FROM pragma_table_xinfo({}) WHERE cid > 2", Text(OwnName("changes"))));

    Installation found;
    const std::vector<Index> indexes = UniqueIndexes(found.blind_spots);
    const Names triggers = Triggers(columns, indexes);
    const Names present = Definitions();
    const auto is_present = [&](const std::string& sql) { return std::ranges::contains(present, sql); };
    const bool is_intact = !recorded.empty() &&
                           std::ranges::equal(recorded, columns | std::views::take(recorded.size())) &&
                           is_present(std::format(kSqliteSubscribers, subscribers())) &&
                           std::ranges::all_of(Triggers(recorded, indexes), is_present);
    if (!is_intact) {
      found.state = present.empty() ? Installation::State::kAbsent : Installation::State::kBroken;
      if (!present.empty()) found.statements = Removal();
      found.statements.push_back(std::format(kSqliteChanges, changes(), Join(Quoted(columns))));
      found.statements.push_back(std::format(kSqliteSubscribers, subscribers()));
    } else {
      // A column's type cannot change but by making the table anew, which drops its triggers.
      for (const std::string& column : recorded) found.columns[column] = "any";
      found.state = recorded == columns ? Installation::State::kCurrent : Installation::State::kOutdated;
      if (recorded == columns) return found;
      found.statements = TriggerRemoval();
      for (const std::string& column : Quoted(columns) | std::views::drop(recorded.size()))
        found.statements.push_back(std::format("ALTER TABLE {} ADD COLUMN {}", changes(), column));
    }
    std::ranges::copy(triggers, std::back_inserter(found.statements));
    return found;
  }

  bool Exists() override { return !Definitions().empty(); }
  Names SubscriberColumns() const override {
    return Values(std::format("SELECT name FROM pragma_table_xinfo({})", Text(OwnName("subscribers"))));
  }

  Names Removal() const override {
    Names statements = TriggerRemoval();
    for (const std::string& table : {changes(), subscribers()}) statements.push_back("DROP TABLE IF EXISTS " + table);
    return statements;
  }

  void Alter(const std::function<Names()>& plan) override { RunBetween("BEGIN IMMEDIATE", plan, "COMMIT", "ROLLBACK"); }

  std::string Script(const Names& statements) const override {
    return std::format("BEGIN IMMEDIATE;\n{};\nCOMMIT", Join(statements, ";\n"));
  }

  View Begin(bool /*is_dry_run*/) override {
    View view{.snapshot = database().Begin()};
    view.mark = *view.snapshot->Run("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = " +
                                    Text(OwnName("changes")))[0][0];
    return view;
  }

  std::string Events(const Names& columns, const EventRange& range) const override {
    return std::format(
        "SELECT 2 * lakeload_seq AS lakeload_minor, lakeload_op, lakeload_micros, {} FROM {} WHERE {} "
        "ORDER BY lakeload_seq",
        Join(Quoted(columns)), changes(), After(range.after));
  }

  // The application's own triggers may fire before these, and REPLACE fires none for the rows that it removes.
  bool may_misreport() const override { return true; }

  // It is the collation on the left that counts.
  std::string Differ(const Names& recorded, const Names& present) const override {
    return std::format("({}) IS NOT ({})", Join(recorded), Join(present));
  }

  std::string EqualOrBothNull(const std::string& a, const std::string& b) const override {
    return std::format("{0} IS {1} AND {1} IS {0}", a, b);
  }

  void Purge() override {
    do {
      database().Run(std::format(kSqlitePurge, changes(), subscribers(), kSqlitePurgeRows));
    } while (Value("SELECT changes()") == std::to_string(kSqlitePurgeRows));
  }

 private:
  struct Index {
    Names columns;
    Names collations;
  };

  std::string After(const std::string& mark) const override {
    return std::format("lakeload_seq > CAST({} AS INTEGER)", Text(mark));
  }

  Names Definitions() const {
    Names names = {Text(OwnName("changes")), Text(OwnName("subscribers"))};
    for (const char* role : kSqliteTriggers) names.push_back(Text(OwnName(role)));
    return Values(std::format("SELECT sql FROM sqlite_schema WHERE name IN ({})", Join(names)));
  }

  Names TriggerRemoval() const {
    Names statements;
    for (const char* role : kSqliteTriggers) statements.push_back("DROP TRIGGER IF EXISTS " + Own(role));
    return statements;
  }

  // Those that a trigger can search.
  std::vector<Index> UniqueIndexes(Names& blind_spots) const {
    std::map<std::string, Index> indexes;
    std::set<std::string> unsearchable;
    for (const auto& row : database().Run(std::format(kSqliteUniqueColumns, Text(source().name)))) {
      if (!row[1] || row[3] != "0") unsearchable.insert(*row[0]);
      indexes[*row[0]].columns.push_back(row[1].value_or(""));
      indexes[*row[0]].collations.push_back(*row[2]);
    }
    for (const std::string& name : unsearchable) {
      indexes.erase(name);
      blind_spots.push_back(
          std::format("no trigger fires for a row that REPLACE removes over the index {}, unless the writer has "
                      "recursive_triggers on",
                      name));
    }
    return indexes | std::views::values | std::ranges::to<std::vector>();
  }

  // Conditions that find the rows that the new one conflicts with. Joined by OR, they would scan the table.
  Names Conflicts(const std::vector<Index>& indexes, bool is_update) const {
    Names conflicts;
    for (const Index& index : indexes) {
      Names terms;
      for (const auto& [column, collation] : std::views::zip(Quoted(index.columns), Quoted(index.collations)))
        terms.push_back(std::format("lakeload_row.{0} = NEW.{0} COLLATE {1}", column, collation));
      Names moves;
      for (const std::string& column : Quoted(index.columns))
        moves.push_back(std::format("NEW.{0} IS NOT OLD.{0}", column));
      if (is_update) terms.push_back(std::format("({})", Join(moves, " OR ")));
      conflicts.push_back(Join(terms, " AND "));
    }
    return conflicts.empty() ? Names{"0"} : conflicts;
  }

  // In the very words that SQLite stores.
  Names Triggers(const Names& columns, const std::vector<Index>& indexes) const {
    const auto trigger = [&](const char* role, const char* when, const std::string& rows) {
      return std::format("CREATE TRIGGER {} {} ON {} BEGIN\n  INSERT INTO {} (lakeload_op, {})\n  {};\nEND", Own(role),
                         when, source_table(), changes(), Join(Quoted(columns)), rows);
    };
    const auto image = [&](Event event, const char* row) {
      return std::format("'{}', {}", std::to_underlying(event), Join(Quoted(columns, row)));
    };
    const auto in_the_way = [&](bool is_update) {
      Names searches;
      for (const std::string& conflict : Conflicts(indexes, is_update)) {
        searches.push_back(std::format("SELECT {} FROM {} AS lakeload_row\n  WHERE {}",
                                       image(Event::kInTheWay, "lakeload_row."), source_table(), conflict));
      }
      return Join(searches, "\n  UNION ALL ");
    };
    return {trigger("insert", "AFTER INSERT", std::format("VALUES ({})", image(Event::kInsert, "NEW."))),
            trigger("update", "AFTER UPDATE",
                    std::format("VALUES ({}), ({})", image(Event::kOldRow, "OLD."), image(Event::kNewRow, "NEW."))),
            trigger("delete", "AFTER DELETE", std::format("VALUES ({})", image(Event::kDelete, "OLD."))),
            trigger("pre_insert", "BEFORE INSERT", in_the_way(/*is_update=*/false)),
            trigger("pre_update", "BEFORE UPDATE", in_the_way(/*is_update=*/true))};
  }
};

}  // namespace

std::unique_ptr<ChangeTable> SqliteChangeTable(capture::Database& database, const capture::SourceName& source) {
  return std::make_unique<SqliteChanges>(database, source);
}

}  // namespace lakeload::trigger
