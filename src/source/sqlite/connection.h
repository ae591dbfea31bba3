#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <sqlite3.h>

#include "source/capture/database.h"

namespace lakeload::sqlite {

// An SQL function: the microseconds since 1970 of a time in ISO 8601, or NULL for any other value.
inline constexpr const char* kMicrosFunction = "lakeload_micros";

// For one thread at a time.
class Connection {
 public:
  using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

  // `path` is absolute. A missing file is an error.
  explicit Connection(std::string path);

  // Throws unless the text is one statement, which only reads.
  Statement PrepareQuery(std::string_view sql);
  // False at the end of the rows.
  bool Step(const Statement& statement);
  // Runs each statement in turn.
  capture::TextRows Run(std::string_view sql);

 private:
  // Takes a statement off the front of the text. Null if only spaces and comments were left.
  Statement PrepareNext(std::string_view& sql);
  [[noreturn]] void FailFromLastCall() const;

  std::string path_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close_v2)> connection_;
};

// The text of a value that is not NULL. It lasts until the next step.
std::string_view TextOf(sqlite3_value* value);

}  // namespace lakeload::sqlite
