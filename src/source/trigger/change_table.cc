#include "source/trigger/change_table.h"

#include "base/error.h"
#include "base/ids.h"

namespace lakeload::trigger {
namespace {

// With the prefix and the longest role, a name stays within PostgreSQL's 63 bytes and MySQL's 64.
constexpr size_t kReadableLength = 24;
constexpr size_t kDigestLength = 12;

std::string StemOf(const capture::SourceName& source) {
  std::string readable = Lower(source.name.substr(0, kReadableLength));
  std::ranges::replace_if(readable, [](char c) { return !IsDigit(c) && (c < 'a' || c > 'z'); }, '_');
  return std::format("{}{}_{}", capture::kOwnPrefix, readable,
                     DigestOf(source.schema + '\0' + source.name).substr(0, kDigestLength));
}

std::unique_ptr<ChangeTable> ForEngine(capture::Database& database, const capture::SourceName& source) {
  if (database.engine() == capture::Engine::kPostgres) return PostgresChangeTable(database, source);
  if (database.engine() == capture::Engine::kSqlite) return SqliteChangeTable(database, source);
  return MysqlChangeTable(database, source);
}

}  // namespace

ChangeTable::ChangeTable(capture::Database& database, capture::SourceName source)
    : database_(database), source_(std::move(source)), stem_(StemOf(source_)) {}

std::string ChangeTable::Qualified(const std::string& name) const {
  return (source_.schema.empty() ? "" : database_.QuoteName(source_.schema) + ".") + database_.QuoteName(name);
}

Names ChangeTable::Quoted(const Names& columns, std::string_view prefix) const {
  Names quoted;
  for (const std::string& column : columns) quoted.push_back(std::string(prefix) + database_.QuoteName(column));
  return quoted;
}

bool ChangeTable::HasChangesAfter(const std::string& mark) {
  return !Value(std::format("SELECT 1 FROM {} WHERE {} LIMIT 1", changes(), After(mark))).empty();
}

Names ChangeTable::Values(const std::string& sql) const {
  Names values;
  for (const auto& row : database_.Run(sql)) values.push_back(row[0].value_or(""));
  return values;
}

std::string ChangeTable::Value(const std::string& sql) const {
  const Names values = Values(sql);
  return values.empty() ? "" : values[0];
}

void ChangeTable::RunBetween(const std::string& open, const std::function<Names()>& plan, const std::string& close,
                             const std::string& undo) const {
  database_.Run(open);
  try {
    for (const std::string& statement : plan()) database_.Run(statement);
    database_.Run(close);
  } catch (const Error&) {
    TryToRun(database_, undo);
    throw;
  }
}

void ChangeTable::CheckColumnName(const std::string& column) const {
  if (Lower(column).starts_with(capture::kOwnPrefix))
    Refuse(std::format("the name of its column {} starts as those of the change table's own do", column));
}

void ChangeTable::Refuse(std::string_view why) const {
  Fail(ErrorKind::kRefused, "triggers cannot follow {}, as {}. Use --capture diff or cursor", source_.ToString(), why);
}

std::unique_ptr<ChangeTable> ChangeTableOf(capture::Database& database, const capture::SourceName& source) {
  std::unique_ptr<ChangeTable> changes = ForEngine(database, source);
  // Only formats after the first have this column. Their objects would pass for broken ones, which --install drops.
  if (std::ranges::contains(changes->SubscriberColumns(), "format"))
    Fail(ErrorKind::kRefused, "the triggers of {} were made by a newer lakeload. Upgrade this one", source.ToString());
  return changes;
}

void TryToRun(capture::Database& database, const std::string& sql) {
  try {
    database.Run(sql);
  } catch (const Error&) {
    return;
  }
}

}  // namespace lakeload::trigger
