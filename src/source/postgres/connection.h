#pragma once

#include <memory>
#include <string>

#include <libpq-fe.h>

#include "base/error.h"
#include "source/capture/database.h"

namespace lakeload::postgres {

// A session whose settings give every value one text, whatever the server's defaults. For one thread at a time.
class Connection {
 public:
  enum class Kind : uint8_t { kPlain, kReplication };
  using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

  // `url` is libpq's, so its variables and password file apply too.
  explicit Connection(const std::string& url, Kind kind = Kind::kPlain);

  PGconn* get() const { return connection_.get(); }
  // The URL less its secrets.
  const std::string& address() const { return address_; }
  // What is being read, for errors to name.
  void set_subject(std::string subject) { subject_ = std::move(subject); }

  // Throws unless the statement succeeds or starts a copy.
  Result Execute(const std::string& sql);
  capture::TextRows Run(const std::string& sql);
  // The columns that one statement would give.
  Result Describe(const std::string& sql);
  // Throws what a failed result says, or else the connection, with the kind that its SQLSTATE calls for.
  [[noreturn]] void FailFrom(const PGresult* result) const;

  static std::string QuoteName(const std::string& name);
  static std::string QuoteName(const capture::SourceName& table);
  static std::string QuoteText(const std::string& text);

 private:
  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_;
  std::string address_;
  std::string subject_;
};

}  // namespace lakeload::postgres
