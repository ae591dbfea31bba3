#include "source/sqlite/sqlite.h"

#include <bit>
#include <filesystem>

#include "base/clock.h"
#include "base/error.h"
#include "base/json.h"
#include "source/driver/dialect.h"
#include "source/sqlite/connection.h"
#include "source/sqlite/values.h"

namespace lakeload::sqlite {
namespace {

using driver::Column;
using driver::CursorKind;
using driver::Relation;
using driver::TextRows;

class Dialect final : public driver::Dialect {
 public:
  // SQLite would take a name in double quotes for a string, if its column had been dropped.
  std::string QuoteName(const std::string& name) const override { return Quoted(name, '`'); }

  // Times are text, which does not sort as they do once it has two spellings or two zones.
  std::string Cursor(const Column& column, CursorKind kind) const override {
    return std::format("{}({})", kind == CursorKind::kNumber ? "" : kMicrosFunction, QuoteName(column.name));
  }

  std::string Bound(const Column& /*column*/, CursorKind /*kind*/, int64_t value) const override {
    return std::to_string(value);
  }
};

Names NamesOf(const Connection::Statement& statement) {
  Names names;
  for (int column = 0; column < sqlite3_column_count(statement.get()); ++column)
    names.emplace_back(sqlite3_column_name(statement.get(), column));
  return names;
}

class Snapshot final : public capture::Snapshot {
 public:
  explicit Snapshot(const std::string& path) : connection_(path) {
    // It is the first read that fixes the view.
    connection_.Run("PRAGMA query_only = ON; BEGIN; SELECT 1 FROM sqlite_schema LIMIT 1");
    taken_micros_ = NowMillis() * 1000;
  }

  int64_t taken_micros() const override { return taken_micros_; }
  // There is one writer at a time, so what the view lacks was written after all that it has.
  std::optional<int64_t> oldest_open_micros() const override { return taken_micros_; }

  void Read(const Relation& relation, const std::optional<capture::CursorRange>& range,
            const capture::TakeBatch& take) override {
    const Connection::Statement statement = connection_.PrepareQuery(dialect_.Select(relation, range));
    const std::vector<size_t> places = driver::PlacesOf(relation, NamesOf(statement));
    std::vector<unsigned> kinds_seen(places.size());
    driver::BatchFiller filler(relation, take);
    while (connection_.Step(statement)) {
      for (size_t column = 0; column < places.size(); ++column) {
        sqlite3_value* value = sqlite3_column_value(statement.get(), static_cast<int>(places[column]));
        kinds_seen[column] |= 1U << static_cast<unsigned>(sqlite3_value_type(value));
        filler.Fill(column, [&] { AddValue(filler, column, value); });
      }
      filler.EndRow();
    }
    const auto is_doubtful = [&](const std::string& name) {
      const unsigned kinds = kinds_seen[relation.IndexOf(name, "the key")];
      return std::popcount(kinds) > 1 || kinds == 1U << unsigned{SQLITE_NULL};
    };
    if (relation.selection.query.empty() && std::ranges::any_of(relation.key, is_doubtful)) CheckKeyIsUnique(relation);
    filler.Flush();
  }

  // The values say what kind of cursor it is, as its type need not. Text sorts after every number.
  capture::CursorSurvey Survey(const Relation& relation, size_t cursor) override {
    const Column& column = relation.columns[cursor];
    const std::string name = dialect_.QuoteName(column.name);
    const std::string highest =
        *Run(dialect_.Aggregate(relation.selection, std::format("typeof(MAX({}))", name))).at(0).at(0);
    const bool is_text = column.type->id() == arrow::Type::STRING;
    const bool may_be_time = is_text || driver::KindOfCursor(relation, cursor) != CursorKind::kNumber;
    const CursorKind kind = may_be_time && highest != "integer" ? CursorKind::kInstant : CursorKind::kNumber;
    if (kind == CursorKind::kInstant) {
      const std::string is_no_time = std::format("{} IS NOT NULL AND {} IS NULL", name, dialect_.Cursor(column, kind));
      for (const auto& row :
           Run(dialect_.Aggregate(relation.selection, "quote(" + name + ")", is_no_time) + " LIMIT 1")) {
        Fail(is_text ? ErrorKind::kUsage : ErrorKind::kBadInput,
             "{}, column {} ({}): a cursor must be all whole numbers or all times of the form 2026-01-31 23:59:59, but "
             "it holds {}. Correct the value, name another --cursor, or use --capture diff",
             relation.Name(), column.name, column.declared, Excerpt(*row[0]));
      }
    }
    return dialect_.Survey(relation, cursor, kind, taken_micros_, [this](const std::string& sql) { return Run(sql); });
  }

  TextRows Run(const std::string& sql) override { return connection_.Run(sql); }

 private:
  // To SQLite, two NULLs are different keys, and so are 1 and '1'. In a table they would be one.
  void CheckKeyIsUnique(const Relation& relation) {
    Names texts;
    for (const std::string& name : relation.key)
      texts.push_back(std::format("CAST({} AS TEXT) COLLATE BINARY", dialect_.QuoteName(name)));
    const std::string sql = std::format("{} GROUP BY {} HAVING count(*) > 1 LIMIT 1",
                                        dialect_.Aggregate(relation.selection, Join(texts)), Join(texts));
    for (const auto& row : Run(sql)) {
      Names values;
      for (const auto& value : row) values.push_back(Excerpt(value.value_or("NULL")));
      Fail(ErrorKind::kBadInput,
           "{}: several rows have the key ({}) = ({}), and would land as one. Correct them, or read the table with "
           "--query and another --key",
           relation.Name(), Join(relation.key), Join(values));
    }
  }

  Dialect dialect_;
  Connection connection_;
  int64_t taken_micros_ = 0;
};

class Database final : public capture::Database {
 public:
  explicit Database(std::string path) : path_(std::move(path)), connection_(path_) {}

  capture::Engine engine() const override { return capture::Engine::kSqlite; }
  std::string identity() const override { return "sqlite:" + StorablePath(path_); }
  std::string address() const override { return "sqlite:" + path_; }
  Names default_schemas() const override { return {}; }

  std::vector<Listing> ListTables() override {
    std::vector<Listing> tables;
    for (const auto& row : Run("SELECT name, type FROM pragma_table_list WHERE schema = 'main' ORDER BY name")) {
      const std::string& name = *row[0];
      if (!name.starts_with("sqlite_"))
        tables.push_back({{.name = name}, row[1] == "table" && !name.starts_with(capture::kOwnPrefix)});
    }
    return tables;
  }

  Relation Describe(const capture::Selection& selection) override {
    Relation relation{.selection = selection};
    // Preparing alone would not notice that another connection has altered the table.
    Run("SELECT 1 FROM sqlite_schema LIMIT 1");
    const Connection::Statement statement = connection_.PrepareQuery(dialect_.SelectAll(selection));
    for (const std::string& name : NamesOf(statement)) {
      const char* declared = sqlite3_column_decltype(statement.get(), static_cast<int>(relation.columns.size()));
      relation.columns.push_back(ColumnOf(name, declared == nullptr ? "" : declared));
    }
    if (selection.query.empty()) relation.key = KeyOf(QuoteText(selection.table.name));
    driver::SettleColumns(relation);
    return relation;
  }

  std::unique_ptr<capture::Snapshot> Begin() override { return std::make_unique<Snapshot>(path_); }

  std::vector<Finding> Check(const Relation& relation, bool /*for_cursor*/) override {
    std::vector<Finding> findings = {
        driver::CheckReading(relation, [&] { connection_.PrepareQuery(dialect_.Select(relation, std::nullopt)); }, "")};
    if (Run("PRAGMA journal_mode").at(0).at(0) != "wal") {
      findings.push_back({.level = Finding::Level::kWarning,
                          .text = std::format("{} is not in WAL mode, so its writers wait while it is read", path_),
                          .remedy = {"PRAGMA journal_mode = WAL"}});
    }
    return findings;
  }

  TextRows Run(const std::string& sql) override { return connection_.Run(sql); }
  std::string QuoteName(const std::string& name) const override { return Quoted(name, '"'); }
  std::string QuoteText(const std::string& text) const override { return Quoted(text, '\''); }

 private:
  Names KeyOf(const std::string& quoted_table) {
    Names primary = driver::NarrowestKey(
        Run(std::format("SELECT '', name FROM pragma_table_xinfo({}) WHERE pk > 0 ORDER BY pk", quoted_table)));
    if (!primary.empty()) return primary;
    return driver::NarrowestKey(
        Run(std::format("SELECT i.name, c.name FROM pragma_index_list({0}) i JOIN pragma_index_info(i.name) p "
                        "LEFT JOIN pragma_table_xinfo({0}) c ON c.cid = p.cid AND c.[notnull] "
                        "WHERE i.[unique] AND NOT i.partial ORDER BY p.seqno",
                        quoted_table)));
  }

  Dialect dialect_;
  std::string path_;
  Connection connection_;
};

}  // namespace

std::unique_ptr<capture::Database> Open(const std::string& url) {
  const std::string path = url.substr(url.starts_with("sqlite:///") ? 9 : 7);
  std::error_code error;
  const std::filesystem::path file = std::filesystem::canonical(path, error);
  if (error || !std::filesystem::is_regular_file(file, error)) {
    Fail(ErrorKind::kUsage, "the SQLite file \"{}\" cannot be opened: {}. Write sqlite:PATH or sqlite:///ABSOLUTE/PATH",
         path, error ? error.message() : "it is not a file");
  }
  return std::make_unique<Database>(file.string());
}

}  // namespace lakeload::sqlite
