#include "source/sqlite/connection.h"

#include "base/error.h"
#include "base/time_text.h"

namespace lakeload::sqlite {
namespace {

constexpr int kLockWaitMillis = 30'000;

void MicrosOfText(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
  if (sqlite3_value_type(arguments[0]) != SQLITE_TEXT) return;
  if (const auto time = ParseDateTime(Trim(TextOf(arguments[0])))) sqlite3_result_int64(context, time->micros);
}

}  // namespace

std::string_view TextOf(sqlite3_value* value) {
  const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(value));
  if (text == nullptr) throw std::bad_alloc();
  return {text, static_cast<size_t>(sqlite3_value_bytes(value))};
}

Connection::Connection(std::string path) : path_(std::move(path)), connection_(nullptr, &sqlite3_close_v2) {
  // Even a reader may have to roll back what a crashed writer left. A protected file is opened for reading alone.
  sqlite3* opened = nullptr;
  const int code = sqlite3_open_v2(path_.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(opened);
  if (code != SQLITE_OK) FailFromLastCall();
  sqlite3_busy_timeout(opened, kLockWaitMillis);
  sqlite3_create_function(opened, kMicrosFunction, 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, nullptr, MicrosOfText,
                          nullptr, nullptr);
}

Connection::Statement Connection::PrepareNext(std::string_view& sql) {
  sqlite3_stmt* prepared = nullptr;
  const char* rest = nullptr;
  if (sqlite3_prepare_v2(connection_.get(), sql.data(), static_cast<int>(sql.size()), &prepared, &rest) != SQLITE_OK)
    FailFromLastCall();
  sql.remove_prefix(rest - sql.data());
  return {prepared, &sqlite3_finalize};
}

Connection::Statement Connection::PrepareQuery(std::string_view sql) {
  Statement statement = PrepareNext(sql);
  if (!statement || sqlite3_stmt_readonly(statement.get()) == 0 || PrepareNext(sql) ||
      sqlite3_bind_parameter_count(statement.get()) > 0) {
    Fail(ErrorKind::kUsage, "--query and --where must make one SELECT, with no parameters");
  }
  return statement;
}

bool Connection::Step(const Statement& statement) {
  const int code = sqlite3_step(statement.get());
  if (code != SQLITE_ROW && code != SQLITE_DONE) FailFromLastCall();
  return code == SQLITE_ROW;
}

capture::TextRows Connection::Run(std::string_view sql) {
  capture::TextRows rows;
  while (const Statement statement = PrepareNext(sql)) {
    while (Step(statement)) {
      auto& row = rows.emplace_back(sqlite3_column_count(statement.get()));
      for (int column = 0; column < std::ssize(row); ++column) {
        sqlite3_value* value = sqlite3_column_value(statement.get(), column);
        if (sqlite3_value_type(value) != SQLITE_NULL) row[column] = TextOf(value);
      }
    }
  }
  return rows;
}

void Connection::FailFromLastCall() const {
  const auto [kind, advice] = [&]() -> std::pair<ErrorKind, std::string_view> {
    switch (sqlite3_errcode(connection_.get())) {
      case SQLITE_BUSY:
      case SQLITE_LOCKED:
      case SQLITE_PROTOCOL:
      case SQLITE_SCHEMA:
        return {ErrorKind::kRetry, ". Run it again"};
      case SQLITE_CANTOPEN:
      case SQLITE_PERM:
      case SQLITE_READONLY:
        return {ErrorKind::kDenied, ". Check this user's rights to the file and its folder"};
      case SQLITE_NOTADB:
      case SQLITE_CORRUPT:
        return {ErrorKind::kBadInput, ". Check that it is a whole SQLite file, and not encrypted"};
      case SQLITE_ERROR:
        return {ErrorKind::kUsage, ""};
      default:
        return {ErrorKind::kStorage, ""};
    }
  }();
  Fail(kind, "SQLite, {}: {}{}", path_, sqlite3_errmsg(connection_.get()), advice);
}

}  // namespace lakeload::sqlite
