#include "source/mysql/mysql.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/time_text.h"
#include "source/driver/dialect.h"
#include "source/mysql/connection.h"
#include "source/mysql/query.h"
#include "source/mysql/types.h"

namespace lakeload::mysql {
namespace {

using driver::Column;
using driver::CursorKind;
using driver::Relation;
using driver::TextRows;

constexpr const char* kBeginView = "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY";

class Dialect final : public driver::Dialect {
 public:
  std::string QuoteName(const std::string& name) const override { return Quoted(name, '`'); }

 protected:
  // BIT comes as bytes from a table but as digits from some expressions. The library cannot read a VECTOR at all.
  std::string Projection(const Column& column) const override {
    if (column.declared.starts_with("bit")) return std::format("CAST({} AS UNSIGNED)", QuoteName(column.name));
    if (column.declared.starts_with("vector")) return std::format("CAST({} AS BINARY)", QuoteName(column.name));
    return QuoteName(column.name);
  }

  std::string Bound(const Column& /*column*/, CursorKind kind, int64_t value) const override {
    return kind == CursorKind::kNumber ? std::to_string(value)
                                       : std::format("TIMESTAMP '{}'", driver::SqlDateTime(value));
  }

  std::string CursorText(const Column& column, const std::string& value) const override {
    return column.declared.starts_with("bit") ? value + " + 0" : value;
  }
};

// The catalog hides the columns that a user may not read. Asking for all of them makes that an error.
void CheckSeesEveryColumn(Connection& connection, const Dialect& dialect, const capture::Selection& selection) {
  if (selection.query.empty() && selection.columns.empty()) const Query all(connection, dialect.SelectAll(selection));
}

int64_t MicrosOf(const std::optional<std::string>& time) { return ParseDateTime(time.value()).value().micros; }

// The server lists transactions from a cache, which it refreshes only after a pause between readers. The list is fresh
// if it has the one that is begun here, and otherwise no older than any that it has. Starts are in whole seconds of the
// system's zone. Throws if PROCESS is not granted.
std::optional<int64_t> OldestOpenMicros(Connection& connection) {
  constexpr double kPauseSeconds = 0.11;
  const int64_t now = MicrosOf(connection.Run("SELECT NOW(6)").at(0).at(0));
  connection.Run(kBeginView);
  const auto list = [&] {
    return connection
        .Run(
            "SELECT MAX(trx_mysql_thread_id = CONNECTION_ID()), CONVERT_TZ(MAX(trx_started), 'SYSTEM', '+00:00'), "
            "CONVERT_TZ(MIN(IF(trx_is_read_only, NULL, trx_started)), 'SYSTEM', '+00:00') "
            "FROM information_schema.innodb_trx")
        .at(0);
  };
  auto listed = list();
  if (listed[0] != "1") {
    SleepSeconds(kPauseSeconds);
    listed = list();
  }
  if (!listed[1]) return std::nullopt;
  const int64_t known_until = listed[0] == "1" ? now : MicrosOf(listed[1]);
  return listed[2] ? std::min(known_until, MicrosOf(listed[2])) : known_until;
}

class Snapshot final : public capture::Snapshot {
 public:
  explicit Snapshot(const Url& url) : connection_(url) {
    Run("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY");
    try {
      oldest_open_micros_ = OldestOpenMicros(connection_);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kRetry) throw;
    }
    Run(kBeginView);
    const auto clocks = Run("SELECT NOW(6), CONVERT_TZ(NOW(6), '+00:00', @@global.time_zone)").at(0);
    taken_micros_ = MicrosOf(clocks.at(0));
    taken_local_micros_ = MicrosOf(clocks.at(1));
  }

  int64_t taken_micros() const override { return taken_micros_; }
  std::optional<int64_t> oldest_open_micros() const override { return oldest_open_micros_; }

  void Read(const Relation& relation, const std::optional<capture::CursorRange>& range,
            const capture::TakeBatch& take) override {
    CheckSeesEveryColumn(connection_, dialect_, relation.selection);
    Query(connection_, dialect_.Select(relation, range)).Read(relation, take);
  }

  capture::CursorSurvey Survey(const Relation& relation, size_t cursor) override {
    const CursorKind kind = driver::KindOfCursor(relation, cursor);
    return dialect_.Survey(relation, cursor, kind, kind == CursorKind::kLocalTime ? taken_local_micros_ : taken_micros_,
                           [this](const std::string& sql) { return Run(sql); });
  }

  TextRows Run(const std::string& sql) override { return connection_.Run(sql); }

 private:
  Dialect dialect_;
  Connection connection_;
  int64_t taken_micros_ = 0;
  int64_t taken_local_micros_ = 0;  // In the zone that the server's other sessions start with.
  std::optional<int64_t> oldest_open_micros_;
};

class Database final : public capture::Database {
 public:
  explicit Database(Url url) : url_(std::move(url)), connection_(url_) {
    // MariaDB has no id that stays with its data.
    const std::string server =
        connection_.is_mariadb() ? url_.socket.empty() ? std::format("{}:{}", Lower(url_.host), url_.port) : url_.socket
                                 : Run("SELECT @@server_uuid").at(0).at(0).value();
    identity_ = std::format("mysql:{}/{}", server, url_.database);
  }

  capture::Engine engine() const override { return capture::Engine::kMysql; }
  std::string identity() const override { return identity_; }
  std::string address() const override { return url_.address; }
  Names default_schemas() const override { return default_schema_ ? Names{*default_schema_} : Names{}; }

  std::vector<Listing> ListTables() override {
    std::vector<Listing> tables;
    for (const auto& row :
         Run("SELECT table_schema, table_name, table_type FROM information_schema.tables WHERE table_schema NOT IN "
             "('information_schema', 'mysql', 'performance_schema', 'sys') "
             "ORDER BY table_schema <=> DATABASE() DESC, 1, 2")) {
      const bool is_table = row[2] == "BASE TABLE" || row[2] == "SYSTEM VERSIONED";
      tables.push_back({{*row[0], *row[1]}, is_table && !row[1]->starts_with(capture::kOwnPrefix)});
    }
    return tables;
  }

  Relation Describe(const capture::Selection& selection) override {
    Relation relation{.selection = selection};
    if (selection.query.empty()) {
      DescribeTable(relation);
    } else {
      const Query query(connection_, dialect_.SelectAll(selection));
      for (const MYSQL_FIELD& field : query.fields())
        relation.columns.push_back(ColumnOf(field.name, DeclaredTypeOf(field)));
    }
    driver::SettleColumns(relation);
    return relation;
  }

  std::unique_ptr<capture::Snapshot> Begin() override { return std::make_unique<Snapshot>(url_); }

  std::vector<Finding> Check(const Relation& relation, bool for_cursor) override {
    const std::string account = Run("SELECT CURRENT_USER()").at(0).at(0).value();
    const size_t at = account.rfind('@');
    const std::string grantee = QuoteText(account.substr(0, at)) + "@" + QuoteText(account.substr(at + 1));
    const auto prepare = [&] {
      CheckSeesEveryColumn(connection_, dialect_, relation.selection);
      const Query query(connection_, dialect_.Select(relation, std::nullopt));
    };
    std::vector<Finding> findings = {driver::CheckReading(
        relation, prepare,
        std::format("GRANT SELECT ON {} TO {}", dialect_.QuoteTable(relation.selection.table), grantee))};
    if (for_cursor) {
      findings.push_back(driver::CheckOpenTransactions(Begin()->oldest_open_micros().has_value(),
                                                       "GRANT PROCESS ON *.* TO " + grantee));
    }
    return findings;
  }

  TextRows Run(const std::string& sql) override { return connection_.Run(sql); }
  std::string QuoteName(const std::string& name) const override { return dialect_.QuoteName(name); }
  std::string QuoteText(const std::string& text) const override { return connection_.QuoteText(text); }

 private:
  // Unlike SELECT *, the catalog has the invisible columns, one of which may be the key.
  void DescribeTable(Relation& relation) {
    const capture::SourceName& table = relation.selection.table;
    const std::string is_table =
        std::format("table_schema = {} AND table_name = {}",
                    table.schema.empty() ? "DATABASE()" : QuoteText(table.schema), QuoteText(table.name));
    for (const auto& row : Run(std::format(
             "SELECT column_name, column_type FROM information_schema.columns WHERE {} ORDER BY ordinal_position",
             is_table))) {
      relation.columns.push_back(ColumnOf(*row[0], *row[1]));
    }
    // The server will say why there are none.
    if (relation.columns.empty()) Run(dialect_.SelectAll(relation.selection));
    for (const char* kind : {"index_name = 'PRIMARY'", "non_unique = 0"}) {
      if (!relation.key.empty()) break;
      relation.key =
          driver::NarrowestKey(Run(std::format("SELECT index_name, IF(nullable = 'YES', NULL, column_name) FROM "
                                               "information_schema.statistics WHERE {} AND {} ORDER BY seq_in_index",
                                               is_table, kind)));
    }
  }

  Dialect dialect_;
  Url url_;
  Connection connection_;
  std::optional<std::string> default_schema_ = connection_.Run("SELECT DATABASE()").at(0).at(0);
  std::string identity_;
};

}  // namespace

std::unique_ptr<capture::Database> Open(const std::string& url) { return std::make_unique<Database>(Url::Parse(url)); }

}  // namespace lakeload::mysql
