#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "source/capture/database.h"

// What the readers of databases have in common. That of PostgreSQL needs no Dialect.
namespace lakeload::driver {

using capture::Column;
using capture::CursorKind;
using capture::CursorRange;
using capture::CursorSurvey;
using capture::Relation;
using capture::Selection;
using capture::SourceName;
using capture::TextRows;

using RunSql = std::function<TextRows(const std::string&)>;

// "2026-01-02 03:04:05.000000". A moment outside the calendar becomes its first or last.
std::string SqlDateTime(int64_t micros);

// Writes the statements that read a selection. A subclass gives the words that are its database's own.
class Dialect {
 public:
  virtual ~Dialect() = default;

  virtual std::string QuoteName(const std::string& name) const = 0;
  std::string QuoteTable(const SourceName& table) const;

  // Gives every column and no row, or, for a query that needs no wrapping, is that query. It is not meant to be run.
  std::string SelectAll(const Selection& selection) const;
  // A query is left as it is where it can be, since not every database keeps the order of a subquery, or takes every
  // query as one. So the result may have more columns than the relation: see PlacesOf.
  std::string Select(const Relation& relation, const std::optional<CursorRange>& range) const;
  // The same columns, and no rows.
  std::string SelectNothing(const Relation& relation) const;
  // `function` of the cursor, over the rows of the selection that meet `condition`, if there is one.
  std::string Aggregate(const Selection& selection, const std::string& function,
                        const std::string& condition = "") const;

  // `now` is the database's clock, in the cursor's terms.
  CursorSurvey Survey(const Relation& relation, size_t cursor, CursorKind kind, int64_t now, const RunSql& run) const;

 protected:
  // The expression that reads a column.
  virtual std::string Projection(const Column& column) const { return QuoteName(column.name); }
  // These two compare as a cursor's values do.
  virtual std::string Cursor(const Column& column, CursorKind /*kind*/) const { return QuoteName(column.name); }
  virtual std::string Bound(const Column& column, CursorKind kind, int64_t value) const = 0;
  // Makes a value of the cursor a whole number, or a time in ISO 8601.
  virtual std::string CursorText(const Column& /*column*/, const std::string& value) const { return value; }

 private:
  std::string From(const Selection& selection, const std::string& condition) const;
  std::string ColumnList(const Relation& relation) const;
};

// Where each column of the relation is among those of a result of Dialect::Select.
std::vector<size_t> PlacesOf(const Relation& relation, const Names& result);

// From the column's type. Throws a usage error if it cannot be a cursor.
CursorKind KindOfCursor(const Relation& relation, size_t cursor);
[[noreturn]] void FailAsCursor(const Relation& relation, size_t cursor);

// The unique index with the fewest columns. Each row is an index and its next column, which is NULL if it is an
// expression or may hold NULLs.
Names NarrowestKey(const TextRows& index_columns);

// Checks that a query's columns have names that tell them apart, and keeps those that were selected.
void SettleColumns(Relation& relation);

// Whether `read` succeeds. `grant` is the remedy if it is denied.
Finding CheckReading(const Relation& relation, const std::function<void()>& read, const std::string& grant);
// Whether a cursor can see open transactions. `grant` is empty if none would help.
Finding CheckOpenTransactions(bool can_see, const std::string& grant);

// Null if no table type has that many digits. A scale may be negative, or greater than the precision.
TypePtr DecimalType(int64_t precision, int64_t scale);
// Makes the column a decimal or, if none has room, spells it out.
void SetDecimal(Column& column, int64_t precision, int64_t scale);

}  // namespace lakeload::driver
