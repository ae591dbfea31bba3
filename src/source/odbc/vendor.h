#pragma once

#include <memory>
#include <string>

#include "source/driver/dialect.h"
#include "source/odbc/connection.h"

namespace lakeload::odbc {

// What one kind of database is told. Empty text is not run. {0} and {1} stand for the literals of a table's schema and
// name, or in a grant for the user.
struct Phrases {
  Names session;  // Each session starts with these.
  std::string default_schemas;
  std::string system_schemas;  // A regular expression.
  // Name, type, precision and scale, where the driver's description of a table's column cannot be trusted.
  std::string column_types;
  // Constraint and column, in order.
  std::string unique_keys;

  std::string clocks;       // In UTC, then in the server's own zone.
  std::string oldest_open;  // By the second clock. It fails, or gives NULL, if this user may not know.
  std::string user;
  std::string oldest_open_grant;

  std::string lacks_snapshots;  // Gives a row, with the statement that would allow them, if they are not allowed.
  std::string before_snapshot;
  std::string in_snapshot;  // The first statement of its transaction.
};

// By itself, it keeps to what ODBC defines for every driver.
class Vendor : public driver::Dialect {
 public:
  // The one that suits the connection.
  static std::unique_ptr<Vendor> Of(const Connection& connection);

  explicit Vendor(Phrases phrases, char quote = '"') : phrases_(std::move(phrases)), quote_(quote) {}

  const Phrases& phrases() const { return phrases_; }
  std::string QuoteName(const std::string& name) const override;
  virtual std::string QuoteText(const std::string& text) const { return Quoted(text, '\''); }

  // Corrects what the driver made of a column. For a table, Phrases::column_types has had its say in `field`.
  virtual void Refine(const Field& /*field*/, driver::Column& /*column*/) const {}

 protected:
  std::string Bound(const driver::Column& column, driver::CursorKind kind, int64_t value) const final;
  // `time` is as SqlDateTime gives it.
  virtual std::string TimeLiteral(const std::string& time, bool is_utc) const;

 private:
  Phrases phrases_;
  char quote_;
};

}  // namespace lakeload::odbc
