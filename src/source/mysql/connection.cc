#include "source/mysql/connection.h"

#include <mariadb/errmsg.h>
#include <mariadb/mysqld_error.h>

#include "base/error.h"

namespace lakeload::mysql {
namespace {

// A capture waits for the destination in the middle of a result, and must see every row or fail. Only MySQL runs the
// first comment, and only MariaDB the second.
constexpr const char* kSessionSettings =
    "SET time_zone = '+00:00', autocommit = 1, sql_auto_is_null = 0, sql_select_limit = 18446744073709551615, "
    "net_write_timeout = 31536000, wait_timeout = 31536000 /*!50708 , max_execution_time = 0 */ "
    "/*M!100300 , max_statement_time = 0, idle_transaction_timeout = 0, idle_readonly_transaction_timeout = 0 */";

constexpr unsigned kDenials[] = {ER_DBACCESS_DENIED_ERROR,
                                 ER_ACCESS_DENIED_ERROR,
                                 ER_HOST_NOT_PRIVILEGED,
                                 ER_TABLEACCESS_DENIED_ERROR,
                                 ER_COLUMNACCESS_DENIED_ERROR,
                                 ER_SPECIFIC_ACCESS_DENIED_ERROR,
                                 ER_PROCACCESS_DENIED_ERROR,
                                 ER_BINLOG_CREATE_ROUTINE_NEED_SUPER,
                                 ER_ACCESS_DENIED_NO_PASSWORD_ERROR};
constexpr unsigned kPassingFaults[] = {CR_CONNECTION_ERROR,   CR_CONN_HOST_ERROR,   CR_UNKNOWN_HOST,
                                       CR_SERVER_GONE_ERROR,  CR_SERVER_LOST,       CR_SSL_CONNECTION_ERROR,
                                       ER_CON_COUNT_ERROR,    ER_LOCK_WAIT_TIMEOUT, ER_TOO_MANY_USER_CONNECTIONS,
                                       ER_USER_LIMIT_REACHED, ER_LOCK_DEADLOCK,     ER_QUERY_INTERRUPTED,
                                       ER_TABLE_DEF_CHANGED,  ER_CONNECTION_KILLED, ER_NEED_REPREPARE};

thread_local MYSQL* connecting = nullptr;

// Only while it is told to verify does the library insist on TLS. Otherwise it would go on in the clear, and yet send
// the password as if it had not. So it is told to, and the certificate is waved through here.
int TrustAnyCertificate(void* /*tls*/, unsigned /*checks*/) {
  connecting->net.tls_verify_status = 0;
  return 0;
}

const char* OrNull(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

}  // namespace

Connection::Connection(const Url& url) : connection_(nullptr, &mysql_close) {
  const auto tls_failed = [this] { return mysql_errno(get()) == CR_SSL_CONNECTION_ERROR; };
  bool is_open = Connect(url, url.tls);
  if (!is_open && tls_failed() && url.tls == TlsMode::kPreferred && (get()->server_capabilities & CLIENT_SSL) == 0)
    is_open = Connect(url, TlsMode::kDisabled);
  if (!is_open) {
    const std::string message = std::format("{}. Check the source's URL", mysql_error(get()));
    if (tls_failed()) Fail(ErrorKind::kRefused, "MySQL: {}, and its ssl-mode and ssl-ca", message);
    FailWith(mysql_errno(get()), mysql_sqlstate(get()), message);
  }
  Run(kSessionSettings);
}

bool Connection::Connect(const Url& url, TlsMode tls) {
  connection_.reset(mysql_init(nullptr));
  if (!connection_) throw std::bad_alloc();
  const unsigned sends_files = 0;
  const unsigned protocol = url.socket.empty() ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET;
  const my_bool needs_tls = tls == TlsMode::kDisabled ? 0 : 1;
  mysql_options(get(), MYSQL_OPT_LOCAL_INFILE, &sends_files);
  mysql_options(get(), MYSQL_OPT_PROTOCOL, &protocol);
  mysql_options(get(), MYSQL_OPT_CONNECT_TIMEOUT, &url.connect_timeout_seconds);
  mysql_options(get(), MYSQL_SET_CHARSET_NAME, "utf8mb4");
  mysql_options(get(), MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &needs_tls);
  if (needs_tls != 0)
    mysql_ssl_set(get(), OrNull(url.key_file), OrNull(url.certificate_file), OrNull(url.ca_file), nullptr, nullptr);
  if (tls != TlsMode::kVerified) mysql_optionsv(get(), MARIADB_OPT_TLS_VERIFICATION_CALLBACK, &TrustAnyCertificate);
  connecting = get();
  return mysql_real_connect(get(), url.socket.empty() ? url.host.c_str() : "localhost", OrNull(url.user),
                            url.password.value_or("").c_str(), OrNull(url.database), url.port, OrNull(url.socket),
                            /*clientflag=*/0) != nullptr;
}

capture::TextRows Connection::Run(const std::string& sql) {
  const bool has_run = mysql_real_query(get(), sql.data(), sql.size()) == 0;
  const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> result(has_run ? mysql_store_result(get()) : nullptr,
                                                                        &mysql_free_result);
  if (mysql_errno(get()) != 0) FailWith(mysql_errno(get()), mysql_sqlstate(get()), mysql_error(get()));
  capture::TextRows rows;
  while (MYSQL_ROW values = result ? mysql_fetch_row(result.get()) : nullptr) {
    const auto* lengths = mysql_fetch_lengths(result.get());
    auto& row = rows.emplace_back(mysql_num_fields(result.get()));
    for (size_t column = 0; column < row.size(); ++column) {
      if (values[column] != nullptr) row[column].emplace(values[column], lengths[column]);
    }
  }
  return rows;
}

// Whether a backslash escapes depends on the session's sql_mode, which the library follows.
std::string Connection::QuoteText(const std::string& text) const {
  std::string escaped(2 * text.size() + 1, '\0');
  escaped.resize(mysql_real_escape_string(get(), escaped.data(), text.data(), text.size()));
  return "'" + escaped + "'";
}

void Connection::FailWith(unsigned number, std::string_view state, std::string_view message) {
  ErrorKind kind = ErrorKind::kRefused;
  if (std::ranges::contains(kDenials, number)) {
    kind = ErrorKind::kDenied;
  } else if (std::ranges::contains(kPassingFaults, number) || state.starts_with("08")) {
    kind = ErrorKind::kRetry;
  } else if (state.starts_with("42")) {
    kind = ErrorKind::kUsage;
  }
  Fail(kind, "MySQL: {}", message);
}

}  // namespace lakeload::mysql
