#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "model/destination.h"
#include "model/types.h"

// What the captures need of a database. A lost connection is an error worth retrying; a missing grant is a denial.
namespace lakeload::capture {

// As the database spells it.
struct SourceName {
  std::string schema;  // Empty where the database has none.
  std::string name;

  std::string ToString() const { return schema.empty() ? name : schema + "." + name; }
  auto operator<=>(const SourceName&) const = default;
};

// What the user asked to read. The query and the filter are SQL; every name is text.
struct Selection {
  SourceName table;  // Empty for a query.
  std::string query;
  Names columns;  // None means all.
  std::string filter;

  // The query without the semicolon that may end it.
  std::string BareQuery() const { return query.substr(0, query.find_last_not_of("; \t\r\n") + 1); }
  bool operator==(const Selection&) const = default;
};

struct Column {
  std::string name;
  TypePtr type;          // The table type that holds its values. Null if there is none.
  std::string declared;  // The database's name for its type.
  // It is to be read as the database's own text for each value, which is lossless for every type.
  bool as_text = false;
  // `type` is a string only for want of a better, as for a number of any length.
  bool is_spelled_out = false;
  // As a cursor it counts up, although it lands as bytes: eight of them, the highest first.
  bool is_row_version = false;

  TypePtr type_read() const { return as_text ? arrow::utf8() : type; }
};

class UnfitValue : public Error {
 public:
  UnfitValue(const std::string& relation, size_t column, std::string value, std::string reason)
      : Error(ErrorKind::kBadInput, relation + ", " + reason),
        column_(column),
        value_(std::move(value)),
        reason_(std::move(reason)) {}

  size_t column() const { return column_; }
  const std::string& value() const { return value_; }
  // The message from the column's name on.
  const std::string& reason() const { return reason_; }

 private:
  size_t column_;
  std::string value_;
  std::string reason_;
};

// A selection, as the catalog describes it.
struct Relation {
  Selection selection;
  std::vector<Column> columns;
  Names key;  // The primary key; else the narrowest unique key of NOT NULL columns. Empty unless all are selected.
  // Its batches then have one more column, and a value that does not fit is noted there. See BadValues.
  bool notes_bad_values = false;
  // The selection's query or filter is lakeload's own, so each value must have the text that its table would give it.
  bool has_own_sql = false;

  // For messages.
  std::string Name() const { return selection.query.empty() ? selection.table.ToString() : "the query"; }
  Names ColumnNames() const;
  SchemaPtr Schema() const;
  // An exact spelling, or else the only one that differs just in case. Throws a usage error that names `flag`.
  size_t IndexOf(const std::string& column, std::string_view flag) const;
  // For a reader that has listed every column: keeps those of the selection, in its order, and settles the key.
  void KeepSelectedColumns();
  // Throws UnfitValue for one that the column's type cannot hold exactly. `why` follows the value in a sentence.
  [[noreturn]] void FailValue(size_t column, std::string_view value, std::string_view why) const;
};

// A cursor's values are whole numbers, or microseconds since 1970: in UTC if it has a zone, else as the clock read.
enum class CursorKind : uint8_t { kNumber, kInstant, kLocalTime };

struct CursorSurvey {
  CursorKind kind = CursorKind::kNumber;
  // The highest value, rounded up. Nothing if there is none, or it is infinite.
  std::optional<int64_t> highest;
  // Of times: the highest that is not after the database's clock, rounded down.
  std::optional<int64_t> highest_past;
};

// The rows whose cursor is NULL, or within both bounds.
struct CursorRange {
  size_t column = 0;
  CursorKind kind = CursorKind::kNumber;
  std::optional<int64_t> lowest;
  std::optional<int64_t> highest;
};

using TextRows = std::vector<std::vector<std::optional<std::string>>>;
using TakeBatch = std::function<void(const BatchPtr&)>;

// One consistent, read-only view, as far as the database offers one. It has connections of its own.
class Snapshot {
 public:
  virtual ~Snapshot() = default;

  // The database's clock, read just after the view was fixed.
  virtual int64_t taken_micros() const = 0;
  // No transaction that the view does not see began before this, by the same clock. It is found before the view is
  // fixed. Nothing if the database does not tell this user.
  virtual std::optional<int64_t> oldest_open_micros() const = 0;

  // Passes every row to `take`, on this thread, in batches of the relation's schema and of a few megabytes. A query's
  // rows keep their order. Returns only if it has read them all.
  virtual void Read(const Relation& relation, const std::optional<CursorRange>& range, const TakeBatch& take) = 0;
  // Throws a usage error for a column that is neither a whole number nor a time.
  virtual CursorSurvey Survey(const Relation& relation, size_t cursor) = 0;
  // A small query within the view.
  virtual TextRows Run(const std::string& sql) = 0;
};

enum class Engine : uint8_t { kPostgres, kMysql, kSqlite, kOdbc };

// For one thread at a time.
class Database {
 public:
  virtual ~Database() = default;

  virtual Engine engine() const = 0;
  // Names the database in checkpoints, and is short. It outlasts a change of user or password, and, where the database
  // has an id, of address.
  virtual std::string identity() const = 0;
  // The URL that it was opened with, less its secrets.
  virtual std::string address() const = 0;
  // Where a name with no schema is looked for, in order.
  virtual Names default_schemas() const = 0;

  struct Listing {
    SourceName name;
    bool matches_wildcards = true;  // Not so a view, a partition, or a table of lakeload's own.
  };
  // All but the system's.
  virtual std::vector<Listing> ListTables() = 0;
  virtual Relation Describe(const Selection& selection) = 0;
  virtual std::unique_ptr<Snapshot> Begin() = 0;
  // Whether this user can read all of the relation and, for a cursor, see open transactions; with the grants it lacks.
  virtual std::vector<Finding> Check(const Relation& relation, bool for_cursor) = 0;

  // One statement, which commits by itself unless a transaction has been begun.
  virtual TextRows Run(const std::string& sql) = 0;
  virtual std::string QuoteName(const std::string& name) const = 0;
  virtual std::string QuoteText(const std::string& text) const = 0;
};

// Starts the names of what lakeload makes in a database.
inline constexpr std::string_view kOwnPrefix = "lakeload_";

}  // namespace lakeload::capture
