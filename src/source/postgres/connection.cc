#include "source/postgres/connection.h"

#include "base/secrets.h"
#include "base/text.h"

namespace lakeload::postgres {
namespace {

// A capture waits for the destination inside a transaction, and must see every row or fail.
constexpr const char* kSessionSettings =
    "SET DateStyle = 'ISO, YMD'; SET IntervalStyle = iso_8601; SET TimeZone = 'UTC'; SET extra_float_digits = 3; "
    "SET bytea_output = hex; SET standard_conforming_strings = on; SET statement_timeout = 0; "
    "SET idle_in_transaction_session_timeout = 0; SET array_nulls = on; SET xmloption = content";

// An unescaped / or @ in a password moves the rest of it into the host, the port or the database, which messages quote.
bool HasStrayAtSign(std::string_view url) {
  url.remove_prefix(std::min(url.find("//"), url.size() - 2) + 2);
  if (const size_t end = url.find_first_of("@/"); end != std::string_view::npos && url[end] == '@')
    url.remove_prefix(end + 1);
  return url.substr(0, url.find('?')).contains('@');
}

// Registers the URL's secrets, and gives the rest of it.
std::string AddressOf(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(PQconninfoParse(url.c_str(), nullptr),
                                                                             &PQconninfoFree);
  // The library's own message would quote the URL.
  if (!options || HasStrayAtSign(url)) {
    Fail(ErrorKind::kUsage,
         "the postgresql: URL cannot be read. Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any other "
         "character than letters and digits percent-encoded in each part");
  }
  Names settings;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->val == nullptr) continue;
    if (*option->dispchar == '*') {
      RegisterSecret(option->val);
    } else if (*option->dispchar == 0) {
      settings.push_back(std::format("{}={}", option->keyword, PercentEncode(option->val, "/")));
    }
  }
  return "postgresql://?" + Join(settings, "&");
}

ErrorKind KindOfState(std::string_view state) {
  if (state == "42501" || state.starts_with("28")) return ErrorKind::kDenied;
  for (const std::string_view passing : {"08", "40", "53300", "55006", "55P03", "57"}) {
    if (state.starts_with(passing)) return ErrorKind::kRetry;
  }
  if (state.starts_with("42")) return ErrorKind::kUsage;
  return state.starts_with("22") ? ErrorKind::kBadInput : ErrorKind::kRefused;
}

// Whether a server that has refused a connection, yet answers a ping, is full or was only then starting. The library
// gives the code of a refusal only in the message, and only if it is asked to beforehand.
bool WasBusy(PGconn* refused) {
  PQsetErrorVerbosity(refused, PQERRORS_SQLSTATE);
  PQreset(refused);
  const std::string_view message = PQerrorMessage(refused);
  return PQstatus(refused) == CONNECTION_OK || message.contains(" 53300\n") || message.contains(" 57P03\n");
}

std::string OneLine(std::string_view message) {
  Names lines = Split(Trim(message), '\n');
  for (std::string& line : lines) line = Trim(line);
  return Join(lines, " ");
}

}  // namespace

Connection::Connection(const std::string& url, Kind kind) : connection_(nullptr, &PQfinish), address_(AddressOf(url)) {
  // What comes before the URL is a default, and what comes after it holds whatever it says.
  const std::array<const char*, 7> names = {"connect_timeout",
                                            "keepalives_idle",
                                            "fallback_application_name",
                                            "dbname",
                                            "client_encoding",
                                            "replication",
                                            nullptr};
  const std::array<const char*, 7> values = {
      "30", "60", "lakeload", url.c_str(), "UTF8", kind == Kind::kReplication ? "database" : "false", nullptr};
  connection_.reset(PQconnectdbParams(names.data(), values.data(), /*expand_dbname=*/1));
  if (PQstatus(get()) != CONNECTION_OK) {
    const std::string message = OneLine(PQerrorMessage(get()));
    const bool is_up = PQpingParams(names.data(), values.data(), /*expand_dbname=*/1) == PQPING_OK;
    if (is_up && WasBusy(get())) Fail(ErrorKind::kRetry, "PostgreSQL: {}. Run it again", message);
    Fail(is_up ? ErrorKind::kDenied : ErrorKind::kRetry, "PostgreSQL: {}. Check the source's URL", message);
  }
  PQsetNoticeProcessor(get(), [](void* /*context*/, const char* /*notice*/) {}, nullptr);
  std::string settings = kSessionSettings;
  if (PQserverVersion(get()) >= 140000) settings += "; SET idle_session_timeout = 0";
  if (PQserverVersion(get()) >= 170000) settings += "; SET transaction_timeout = 0";
  Execute(settings);
}

Connection::Result Connection::Execute(const std::string& sql) {
  Result result(PQexec(get(), sql.c_str()), &PQclear);
  const ExecStatusType status = PQresultStatus(result.get());
  if (!std::ranges::contains(std::array{PGRES_COMMAND_OK, PGRES_TUPLES_OK, PGRES_COPY_OUT, PGRES_COPY_BOTH}, status))
    FailFrom(result.get());
  return result;
}

Connection::Result Connection::Describe(const std::string& sql) {
  Result result(PQprepare(get(), "", sql.c_str(), 0, nullptr), &PQclear);
  if (PQresultStatus(result.get()) == PGRES_COMMAND_OK) result.reset(PQdescribePrepared(get(), ""));
  if (PQresultStatus(result.get()) != PGRES_COMMAND_OK) FailFrom(result.get());
  return result;
}

capture::TextRows Connection::Run(const std::string& sql) {
  const Result result = Execute(sql);
  capture::TextRows rows(PQntuples(result.get()));
  for (int row = 0; row < std::ssize(rows); ++row) {
    for (int column = 0; column < PQnfields(result.get()); ++column) {
      rows[row].push_back(PQgetisnull(result.get(), row, column) != 0
                              ? std::nullopt
                              : std::optional<std::string>(PQgetvalue(result.get(), row, column)));
    }
  }
  return rows;
}

void Connection::FailFrom(const PGresult* result) const {
  const char* state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  const std::string where = subject_.empty() ? "PostgreSQL" : subject_ + ": PostgreSQL";
  if (state == nullptr) Fail(ErrorKind::kRetry, "{}: {}. Run it again", where, OneLine(PQerrorMessage(get())));
  Names parts;
  for (const char field : {PG_DIAG_MESSAGE_PRIMARY, PG_DIAG_MESSAGE_DETAIL, PG_DIAG_MESSAGE_HINT}) {
    if (const char* part = PQresultErrorField(result, field)) parts.push_back(OneLine(part));
  }
  const ErrorKind kind = KindOfState(state);
  if (kind == ErrorKind::kDenied && !subject_.empty()) parts.emplace_back("`lakeload check` prints what is lacking");
  Fail(kind, "{}: {}", where, Join(parts, ". "));
}

std::string Connection::QuoteName(const std::string& name) { return Quoted(name, '"'); }

std::string Connection::QuoteName(const capture::SourceName& table) {
  return QuoteName(table.schema) + "." + QuoteName(table.name);
}

std::string Connection::QuoteText(const std::string& text) { return Quoted(text, '\''); }

}  // namespace lakeload::postgres
