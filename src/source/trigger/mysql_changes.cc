#include "base/error.h"
#include "base/ids.h"
#include "source/trigger/change_table.h"

// A snapshot has no name here, so one run at a time stamps the changes that its snapshot is the first to show with the
// next batch number. That number is the mark.
namespace lakeload::trigger {
namespace {

constexpr const char* kMysqlChanges = R"(CREATE TABLE {} (
  lakeload_seq BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  lakeload_batch BIGINT,
  lakeload_op CHAR(1) CHARACTER SET ascii NOT NULL,
  lakeload_at DATETIME(6) NOT NULL,
  {},
  KEY (lakeload_batch)
) ENGINE = InnoDB)";

constexpr const char* kMysqlSubscribers = R"(CREATE TABLE {} (
  claim CHAR(36) PRIMARY KEY,
  subscriber TEXT NOT NULL,
  reading BIGINT NOT NULL,
  mark BIGINT,
  claimed_at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP
) ENGINE = InnoDB CHARACTER SET utf8mb4)";

constexpr const char* kMysqlState = R"(CREATE TABLE {} (
  id INT PRIMARY KEY,
  batch BIGINT NOT NULL,
  triggers TEXT NOT NULL,
  signatures TEXT NOT NULL
) ENGINE = InnoDB CHARACTER SET utf8mb4)";

// Only a user who may drop a trigger can see it, so this looks for one who may not.
constexpr const char* kMysqlFunction = R"(CREATE FUNCTION {}() RETURNS TEXT CHARACTER SET utf8mb4
READS SQL DATA SQL SECURITY DEFINER RETURN (
  SELECT GROUP_CONCAT(CONCAT_WS(':', HEX(EVENT_OBJECT_TABLE), EVENT_MANIPULATION,
                                FLOOR(UNIX_TIMESTAMP(CREATED) * 100)) ORDER BY TRIGGER_NAME)
  FROM information_schema.TRIGGERS WHERE TRIGGER_SCHEMA = DATABASE() AND TRIGGER_NAME IN ('{}', '{}', '{}')))";

// The handlers let the application's write succeed once the change table (1146) or a column has been dropped.
constexpr const char* kMysqlTrigger = R"(CREATE TRIGGER {0} AFTER {1} ON {2} FOR EACH ROW BEGIN
  DECLARE EXIT HANDLER FOR 1146 BEGIN END;
  DECLARE EXIT HANDLER FOR SQLEXCEPTION
    INSERT INTO {3} (lakeload_op, lakeload_at) VALUES ('X', UTC_TIMESTAMP(6));
  INSERT INTO {3} (lakeload_op, lakeload_at, {4})
  VALUES {5};
END)";

// An enum is kept as text, so that it can gain values.
constexpr const char* kMysqlColumns = R"(
SELECT COLUMN_NAME, CASE WHEN DATA_TYPE IN ('enum', 'set') THEN 'text' ELSE COLUMN_TYPE END, COLLATION_NAME
FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = {} AND TABLE_NAME = {} ORDER BY ORDINAL_POSITION)";

constexpr const char* kMysqlCascades = R"(
SELECT CONSTRAINT_NAME FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE CONSTRAINT_SCHEMA = {} AND TABLE_NAME = {}
  AND (UPDATE_RULE IN ('CASCADE', 'SET NULL') OR DELETE_RULE IN ('CASCADE', 'SET NULL')))";

// In the key's order, since a sort fails on a row that outgrows its buffer.
constexpr const char* kMysqlEvents = R"(
SELECT 2 * lakeload_seq AS lakeload_minor, lakeload_op,
       TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', lakeload_at) AS lakeload_micros, {0}
FROM {1} FORCE INDEX (PRIMARY)
WHERE {2} AND lakeload_seq >= (SELECT MIN(lakeload_seq + 0) FROM {1} WHERE {2}) ORDER BY lakeload_seq)";

// Given a list of keys, a DELETE may scan the table all the same, whatever index it is told to use.
constexpr const char* kMysqlPurge = R"(
DELETE {0} FROM JSON_TABLE('[{1}]', '$[*]' COLUMNS (seq BIGINT PATH '$')) page
STRAIGHT_JOIN {0} FORCE INDEX (PRIMARY) ON lakeload_seq = page.seq)";

// A trigger keeps the mode that it was made in, and this one refuses no value that the table holds. Writers queue
// behind a statement that waits for the table.
constexpr const char* kMysqlSettings =
    "SET @lakeload_mode = @@sql_mode, @lakeload_wait = @@lock_wait_timeout,\n"
    "  sql_mode = 'ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION', lock_wait_timeout = 10";
constexpr const char* kMysqlSettingsBack = "SET sql_mode = @lakeload_mode, lock_wait_timeout = @lakeload_wait";

constexpr size_t kMysqlPageRows = 5000;
constexpr int kMysqlTurnSeconds = 600;
constexpr size_t kMysqlSignatureLength = 12;
constexpr std::array kMysqlTriggers = {"insert", "update", "delete"};

class MysqlChanges final : public ChangeTable {
 public:
  MysqlChanges(capture::Database& database, const capture::SourceName& source) : ChangeTable(database, source) {}

  Installation Inspect() override {
    if (Value(std::format("SELECT ENGINE FROM information_schema.TABLES WHERE TABLE_SCHEMA = {} AND TABLE_NAME = {}",
                          Text(source().schema), Text(source().name))) != "InnoDB")
      Refuse("it is not an InnoDB table");
    const std::vector<Copy> columns = ColumnsOf(source().name);
    for (const Copy& column : columns) CheckColumnName(column.name);
    Installation found{.grants = Grants(),
                       .blind_spots = {"no trigger fires for TRUNCATE, or for a dropped partition"}};
    for (const std::string& key : Values(std::format(kMysqlCascades, Text(source().schema), Text(source().name))))
      found.blind_spots.push_back(std::format("no trigger fires for the rows that the foreign key {} changes", key));

    const int objects = CountObjects();
    const Names recorded = objects == kObjects ? RecordedSignatures() : Names();
    std::vector<Copy> added;
    for (const Copy& column : columns) {
      if (std::ranges::contains(recorded, column.signature)) {
        found.columns[column.name] = column.signature;
      } else {
        added.push_back(column);
      }
    }
    if (recorded.empty() || found.columns.size() < recorded.size()) {
      found.state = objects == 0 ? Installation::State::kAbsent : Installation::State::kBroken;
      if (objects > 0) found.statements = Removal();
      AddCreation(columns, found.statements);
    } else if (added.empty()) {
      found.state = Installation::State::kCurrent;
    } else {
      found.state = Installation::State::kOutdated;
      found.statements = Upgrade(columns, added);
    }
    return found;
  }

  bool Exists() override { return CountObjects() > 0; }
  Names SubscriberColumns() const override { return Each(ColumnsOf(OwnName("subscribers")), &Copy::name); }

  // The state goes first and is filled last, so what a kill leaves is never taken for whole.
  Names Removal() const override {
    Names statements = {"DROP TABLE IF EXISTS " + Own("state")};
    for (const char* role : kMysqlTriggers) statements.push_back("DROP TRIGGER IF EXISTS " + Own(role));
    statements.push_back("DROP FUNCTION IF EXISTS " + Own("triggers"));
    statements.push_back(std::format("DROP TABLE IF EXISTS {}, {}", changes(), subscribers()));
    return statements;
  }

  void Alter(const std::function<Names()>& plan) override {
    InTurn([&] {
      const Names statements = plan();
      try {
        RunBetween(kMysqlSettings, [&] { return Names(statements); }, kMysqlSettingsBack, kMysqlSettingsBack);
      } catch (const Error&) {
        TryToRun(database(), "UNLOCK TABLES");
        throw;
      }
    });
  }

  std::string Script(const Names& statements) const override {
    std::string script = std::format("SET NAMES utf8mb4;\n{};\n", kMysqlSettings);
    for (const std::string& statement : statements) {
      script += statement.starts_with("CREATE TRIGGER") ? std::format("DELIMITER //\n{}//\nDELIMITER ;\n", statement)
                                                        : statement + ";\n";
    }
    return script + kMysqlSettingsBack;
  }

  View Begin(bool is_dry_run) override {
    if (is_dry_run) return {.snapshot = database().Begin()};
    View view;
    InTurn([&] {
      view.snapshot = database().Begin();
      database().Run(std::format("UPDATE {} SET batch = batch + 1", Own("state")));
      view.mark = Value("SELECT batch FROM " + Own("state"));
      ForEachPage([&](const std::string& sql) { return view.snapshot->Run(sql); }, "lakeload_batch IS NULL",
                  [&](const std::string& page) {
                    return std::format(
                        "UPDATE {} FORCE INDEX (PRIMARY) SET lakeload_batch = {} WHERE lakeload_seq IN ({})", changes(),
                        Text(view.mark), page);
                  });
    });
    return view;
  }

  std::string Events(const Names& columns, const EventRange& range) const override {
    return std::format(kMysqlEvents, Join(Quoted(columns)), changes(), After(range.after));
  }

  // No trigger may write to the table that set it off.
  bool may_misreport() const override { return false; }

  std::string EqualOrBothNull(const std::string& a, const std::string& b) const override {
    return std::format("{} <=> {}", a, b);
  }

  void Purge() override {
    InTurn([&] {
      for (const std::string& batch :
           Values(std::format("SELECT DISTINCT lakeload_batch FROM {} "
                              "WHERE lakeload_batch <= (SELECT MIN(COALESCE(mark, 0)) FROM {})",
                              changes(), subscribers()))) {
        ForEachPage([&](const std::string& sql) { return database().Run(sql); }, "lakeload_batch = " + batch,
                    [&](const std::string& page) { return std::format(kMysqlPurge, changes(), page); });
      }
    });
  }

 private:
  static constexpr int kObjects = 4;

  // A column, as the change table has it.
  struct Copy {
    std::string name;
    std::string definition;
    std::string signature;
  };

  std::string After(const std::string& mark) const override {
    return std::format("(lakeload_batch IS NULL OR lakeload_batch > CAST({} AS SIGNED))", Text(mark));
  }

  void InTurn(const std::function<void()>& work) const {
    const std::string lock = Text(OwnName("lock"));
    if (Value(std::format("SELECT GET_LOCK({}, {})", lock, kMysqlTurnSeconds)) != "1")
      Fail(ErrorKind::kRetry, "another run has long been busy with the changes of {}. Run it again",
           source().ToString());
    const std::string release = std::format("SELECT RELEASE_LOCK({})", lock);
    try {
      work();
    } catch (const Error&) {
      TryToRun(database(), release);
      throw;
    }
    database().Run(release);
  }

  // Rows are named one by one, as a statement over a range would wait for the application's open transactions, and keep
  // others from writing.
  void ForEachPage(const std::function<capture::TextRows(const std::string&)>& read, const std::string& condition,
                   const std::function<std::string(const std::string& page)>& statement_for) const {
    for (std::string last = "0";;) {
      Names page;
      for (const auto& row : read(std::format("SELECT lakeload_seq FROM {} FORCE INDEX (lakeload_batch) WHERE {} AND "
                                              "lakeload_seq > {} ORDER BY lakeload_seq LIMIT {}",
                                              changes(), condition, last, kMysqlPageRows)))
        page.push_back(*row[0]);
      if (page.empty()) return;
      database().Run(statement_for(Join(page, ",")));
      if (page.size() < kMysqlPageRows) return;
      last = page.back();
    }
  }

  std::vector<Copy> ColumnsOf(const std::string& table) const {
    std::vector<Copy> columns;
    for (const auto& row : database().Run(std::format(kMysqlColumns, Text(source().schema), Text(table)))) {
      const std::string definition =
          std::format("{} {}{} NULL", database().QuoteName(*row[0]), *row[1], row[2] ? " COLLATE " + *row[2] : "");
      columns.push_back({*row[0], definition, DigestOf(definition).substr(0, kMysqlSignatureLength)});
    }
    return columns;
  }

  // Those that this user has any right to.
  int CountObjects() const {
    return std::stoi(Value(std::format(
        "SELECT (SELECT COUNT(*) FROM information_schema.TABLES WHERE TABLE_SCHEMA = {0} AND TABLE_NAME IN ({1}, {2}, "
        "{3}))"
        " + (SELECT COUNT(*) FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = {0} AND ROUTINE_NAME = {4})",
        Text(source().schema), Text(OwnName("changes")), Text(OwnName("subscribers")), Text(OwnName("state")),
        Text(OwnName("triggers")))));
  }

  // None unless the triggers are those that were made, and are on the table that now has this name.
  Names RecordedSignatures() const {
    const capture::TextRows state =
        database().Run(std::format("SELECT triggers, {}(), signatures FROM {}", Own("triggers"), Own("state")));
    return !state.empty() && state[0][0] == state[0][1] ? Split(*state[0][2], ' ') : Names();
  }

  Names Grants() const {
    const std::string account = Value("SELECT CURRENT_USER()");
    const size_t at = account.rfind('@');
    const std::string user =
        database().QuoteName(account.substr(0, at)) + "@" + database().QuoteName(account.substr(at + 1));
    return {std::format("GRANT SELECT ON {} TO {}", source_table(), user),
            std::format("GRANT SELECT, UPDATE, DELETE ON {} TO {}", changes(), user),
            std::format("GRANT SELECT, INSERT, UPDATE, DELETE ON {} TO {}", subscribers(), user),
            std::format("GRANT SELECT, UPDATE ON {} TO {}", Own("state"), user),
            std::format("GRANT EXECUTE ON FUNCTION {} TO {}", Own("triggers"), user)};
  }

  static Names Each(const std::vector<Copy>& columns, std::string Copy::* member) {
    return columns | std::views::transform(member) | std::ranges::to<Names>();
  }

  void AddTriggers(const std::vector<Copy>& columns, Names& statements) const {
    const Names names = Each(columns, &Copy::name);
    const auto image = [&](Event event, const char* row) {
      return std::format("('{}', UTC_TIMESTAMP(6), {})", std::to_underlying(event), Join(Quoted(names, row)));
    };
    const std::array images = {image(Event::kInsert, "NEW."),
                               image(Event::kOldRow, "OLD.") + ",\n    " + image(Event::kNewRow, "NEW."),
                               image(Event::kDelete, "OLD.")};
    for (const auto& [role, rows] : std::views::zip(kMysqlTriggers, images)) {
      statements.push_back(
          std::format(kMysqlTrigger, Own(role), Upper(role), source_table(), changes(), Join(Quoted(names)), rows));
    }
  }

  void AddCreation(const std::vector<Copy>& columns, Names& statements) const {
    statements.insert(
        statements.end(),
        {std::format(kMysqlChanges, changes(), Join(Each(columns, &Copy::definition), ",\n  ")),
         std::format(kMysqlSubscribers, subscribers()), std::format(kMysqlState, Own("state")),
         std::format(kMysqlFunction, Own("triggers"), OwnName("insert"), OwnName("update"), OwnName("delete"))});
    AddTriggers(columns, statements);
    statements.push_back(std::format("INSERT INTO {} VALUES (1, 0, {}(), '{}')", Own("state"), Own("triggers"),
                                     Join(Each(columns, &Copy::signature), " ")));
  }

  // The lock keeps writers out while the table lacks a trigger.
  Names Upgrade(const std::vector<Copy>& columns, const std::vector<Copy>& added) const {
    const Names present = Each(ColumnsOf(OwnName("changes")), &Copy::name);
    Names additions;
    for (const Copy& column : added)
      additions.push_back((std::ranges::contains(present, column.name) ? "MODIFY " : "ADD ") + column.definition);
    Names statements = {std::format("ALTER TABLE {} {}", changes(), Join(additions)),
                        std::format("LOCK TABLES {} WRITE", source_table())};
    for (const char* role : kMysqlTriggers) statements.push_back("DROP TRIGGER " + Own(role));
    AddTriggers(columns, statements);
    statements.emplace_back("UNLOCK TABLES");
    statements.push_back(std::format("UPDATE {} SET triggers = {}(), signatures = '{}' WHERE id = 1", Own("state"),
                                     Own("triggers"), Join(Each(columns, &Copy::signature), " ")));
    return statements;
  }
};

}  // namespace

std::unique_ptr<ChangeTable> MysqlChangeTable(capture::Database& database, const capture::SourceName& source) {
  return std::make_unique<MysqlChanges>(database, source);
}

}  // namespace lakeload::trigger
