#include "source/odbc/odbc.h"

#include <re2/re2.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/ids.h"
#include "base/log.h"
#include "base/number_text.h"
#include "base/time_text.h"
#include "source/odbc/connection_string.h"
#include "source/odbc/rows.h"
#include "source/odbc/types.h"
#include "source/odbc/vendor.h"

namespace lakeload::odbc {
namespace {

using driver::CursorKind;
using driver::Relation;
using driver::TextRows;

constexpr std::string_view kNoSnapshots =
    "the database does not allow snapshot isolation, so a row that moves while it is read can be missed or read twice";

std::string Filled(const std::string& phrase, const std::string& first, const std::string& second = "") {
  return std::vformat(phrase, std::make_format_args(first, second));
}

int64_t MicrosOf(const std::optional<std::string>& text) {
  const std::optional<ParsedTime> time = ParseDateTime(Trim(text.value_or("")));
  if (!time)
    Fail(ErrorKind::kRefused, "the ODBC driver gave \"{}\" as the time, which is not ISO 8601", text.value_or(""));
  return time->micros;
}

// A connection, and how to talk on it.
struct Session {
  explicit Session(const std::string& connection_string)
      : connection(connection_string), vendor(Vendor::Of(connection)), phrases(vendor->phrases()) {
    for (const std::string& setting : phrases.session) Run(setting);
  }

  TextRows Run(const std::string& sql) const { return sql.empty() ? TextRows() : connection.Run(sql); }

  // By the server's own clock.
  std::optional<int64_t> OldestOpen() const {
    try {
      for (const auto& row : Run(phrases.oldest_open)) {
        if (row.at(0)) return MicrosOf(row[0]);
      }
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kRetry) throw;
    }
    return std::nullopt;
  }

  Connection connection;
  std::unique_ptr<Vendor> vendor;
  const Phrases& phrases;
};

// Its transaction is never committed.
class Snapshot final : public capture::Snapshot {
 public:
  explicit Snapshot(const std::string& connection_string) : session_(connection_string) {
    const Phrases& phrases = session_.phrases;
    const std::optional<int64_t> oldest_open = session_.OldestOpen();
    if (Run(phrases.lacks_snapshots).empty()) {
      Run(phrases.before_snapshot);
    } else {
      Warn("{}. `lakeload check` names the remedy", kNoSnapshots);
    }
    session_.connection.Begin();
    Run(phrases.in_snapshot);
    for (const auto& clocks : Run(phrases.clocks)) {
      taken_micros_ = MicrosOf(clocks.at(0));
      const std::chrono::microseconds ahead(MicrosOf(clocks.at(1)) - taken_micros_);
      zone_offset_ = std::chrono::round<std::chrono::minutes>(ahead);
    }
    if (oldest_open) oldest_open_micros_ = *oldest_open - zone_offset_.count();
  }

  int64_t taken_micros() const override { return taken_micros_; }
  std::optional<int64_t> oldest_open_micros() const override { return oldest_open_micros_; }

  void Read(const Relation& relation, const std::optional<capture::CursorRange>& range,
            const capture::TakeBatch& take) override {
    ReadRows(session_.connection, session_.vendor->Select(relation, range), relation, take);
  }

  capture::CursorSurvey Survey(const Relation& relation, size_t cursor) override {
    // A number of any length, such as Oracle's NUMBER, will do while its values are whole.
    const CursorKind kind =
        relation.columns[cursor].is_spelled_out ? CursorKind::kNumber : driver::KindOfCursor(relation, cursor);
    const int64_t now = taken_micros_ + (kind == CursorKind::kLocalTime ? zone_offset_.count() : 0);
    return session_.vendor->Survey(relation, cursor, kind, now, [this](const std::string& sql) { return Run(sql); });
  }

  TextRows Run(const std::string& sql) override { return session_.Run(sql); }

 private:
  Session session_;
  int64_t taken_micros_ = NowMillis() * 1000;  // Unless the database tells its own time.
  std::chrono::microseconds zone_offset_{0};
  std::optional<int64_t> oldest_open_micros_;
};

class Database final : public capture::Database {
 public:
  explicit Database(ConnectionString source) : source_(std::move(source)), session_(source_.text) {
    for (const auto& row : Run(session_.phrases.default_schemas)) {
      if (row.at(0)) default_schemas_.push_back(*row[0]);
    }
    // A name in odbc.ini can be made to stand for another database, so the driver is asked too.
    const Connection& connection = session_.connection;
    const std::string database = connection.TextInfo(SQL_DATABASE_NAME);
    const std::string place = DigestOf(source_.place + ";" + connection.TextInfo(SQL_SERVER_NAME));
    identity_ = std::format("odbc:{}/{}", place.substr(0, 16), database);
  }

  capture::Engine engine() const override { return capture::Engine::kOdbc; }
  std::string identity() const override { return identity_; }
  std::string address() const override { return source_.address; }
  Names default_schemas() const override { return default_schemas_; }

  std::vector<Listing> ListTables() override {
    const Statement statement(session_.connection);
    WideText any("%");
    const bool has_schemas = session_.connection.MaskInfo(SQL_SCHEMA_USAGE) != 0;
    statement.handle().Check(SQLTablesW(statement.handle().get(), nullptr, 0, has_schemas ? any.get() : nullptr,
                                        has_schemas ? SQL_NTS : 0, any.get(), SQL_NTS, WideText("TABLE,VIEW").get(),
                                        SQL_NTS));
    const re2::RE2 system_schemas(session_.phrases.system_schemas);
    std::vector<Listing> tables;
    for (const auto& row : statement.ReadAllAsText()) {
      const capture::SourceName table{row.at(1).value_or(""), row.at(2).value()};
      if (table.schema.empty() || !re2::RE2::FullMatch(table.schema, system_schemas))
        tables.push_back({table, row.at(3) == "TABLE" && !table.name.starts_with(capture::kOwnPrefix)});
    }
    return tables;
  }

  Relation Describe(const capture::Selection& selection) override {
    Relation relation{.selection = selection};
    std::vector<Field> fields = FieldsOf(selection);
    if (selection.query.empty()) {
      TakeTypesFromCatalog(selection.table, fields);
      relation.key = KeyOf(selection.table, fields);
    }
    for (const Field& field : fields) session_.vendor->Refine(field, relation.columns.emplace_back(ColumnOf(field)));
    driver::SettleColumns(relation);
    return relation;
  }

  std::unique_ptr<capture::Snapshot> Begin() override { return std::make_unique<Snapshot>(source_.text); }

  std::vector<Finding> Check(const Relation& relation, bool for_cursor) override {
    const Phrases& phrases = session_.phrases;
    const TextRows users = Run(phrases.user);
    const std::string user =
        QuoteName(users.empty() ? session_.connection.TextInfo(SQL_USER_NAME) : users[0].at(0).value_or(""));
    const bool is_bare_query = !relation.selection.query.empty() && relation.selection.filter.empty();
    const auto read = [&] {
      if (!is_bare_query) Begin()->Run(session_.vendor->SelectNothing(relation));
    };
    std::vector<Finding> findings = {driver::CheckReading(
        relation, read,
        std::format("GRANT SELECT ON {} TO {}", session_.vendor->QuoteTable(relation.selection.table), user))};
    for (const auto& row : Run(phrases.lacks_snapshots))
      findings.push_back({Finding::Level::kWarning, std::string(kNoSnapshots), {row.at(0).value()}});
    if (for_cursor) {
      findings.push_back(
          driver::CheckOpenTransactions(session_.OldestOpen().has_value(),
                                        phrases.oldest_open.empty() ? "" : Filled(phrases.oldest_open_grant, user)));
    }
    return findings;
  }

  TextRows Run(const std::string& sql) override { return session_.Run(sql); }
  std::string QuoteName(const std::string& name) const override { return session_.vendor->QuoteName(name); }
  std::string QuoteText(const std::string& text) const override { return session_.vendor->QuoteText(text); }

 private:
  TextRows AskAbout(const capture::SourceName& table, const std::string& phrase) {
    return Run(Filled(phrase, QuoteText(table.schema), QuoteText(table.name)));
  }

  // Some drivers run a statement to learn its columns, so a query gets a connection that commits nothing.
  std::vector<Field> FieldsOf(const capture::Selection& selection) {
    std::optional<Session> apart;
    if (!selection.query.empty()) apart.emplace(source_.text).connection.Begin();
    const Statement statement(apart ? apart->connection : session_.connection);
    statement.Prepare(session_.vendor->SelectAll(selection));
    return statement.Fields();
  }

  void TakeTypesFromCatalog(const capture::SourceName& table, std::vector<Field>& fields) {
    for (const auto& row : AskAbout(table, session_.phrases.column_types)) {
      const auto field = std::ranges::find(fields, row.at(0).value(), &Field::name);
      if (field == fields.end()) continue;
      field->type_name = row.at(1).value_or("");
      field->size = IntegerOf<SQLULEN>(row.at(2).value_or("")).value_or(0);
      field->scale = IntegerOf<SQLSMALLINT>(row.at(3).value_or("")).value_or(0);
    }
  }

  // SQLStatistics is not asked for unique keys, since some drivers list a partial index as if it were one.
  Names KeyOf(const capture::SourceName& table, const std::vector<Field>& fields) {
    const Statement statement(session_.connection);
    WideText schema(table.schema);
    statement.handle().Check(SQLPrimaryKeysW(statement.handle().get(), nullptr, 0,
                                             table.schema.empty() ? nullptr : schema.get(),
                                             table.schema.empty() ? 0 : SQL_NTS, WideText(table.name).get(), SQL_NTS));
    Names primary;
    for (const auto& row : statement.ReadAllAsText()) primary.push_back(row.at(3).value());
    if (!primary.empty()) return primary;
    TextRows unique = AskAbout(table, session_.phrases.unique_keys);
    for (auto& row : unique) {
      const auto field = std::ranges::find(fields, row.at(1).value_or(""), &Field::name);
      if (field == fields.end() || field->is_nullable) row[1].reset();
    }
    return driver::NarrowestKey(unique);
  }

  ConnectionString source_;
  Session session_;
  Names default_schemas_;
  std::string identity_;
};

}  // namespace

std::unique_ptr<capture::Database> Open(const std::string& url) {
  return std::make_unique<Database>(ConnectionString::Parse(url));
}

}  // namespace lakeload::odbc
