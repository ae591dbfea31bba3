#include "source/mysql/url.h"

#include <re2/re2.h>

#include "base/error.h"
#include "base/http.h"
#include "base/number_text.h"
#include "base/secrets.h"
#include "base/text.h"

namespace lakeload::mysql {
namespace {

[[noreturn]] void FailAsUnreadable() {
  Fail(ErrorKind::kUsage,
       "the mysql: URL cannot be read. Write mysql://USER:PASSWORD@HOST:PORT/DATABASE?OPTION=VALUE, with any other "
       "character than letters and digits percent-encoded in each part");
}

// MySQL's client takes both.
std::string WithDashes(std::string_view name) { return Replaced(Lower(name), '_', "-"); }

TlsMode TlsModeOf(const std::string& name) {
  if (name == "disabled") return TlsMode::kDisabled;
  if (name == "preferred") return TlsMode::kPreferred;
  if (name == "required") return TlsMode::kRequired;
  // The library cannot check a certificate without checking its name too.
  if (name == "verify-identity" || name == "verify-ca") return TlsMode::kVerified;
  Fail(ErrorKind::kUsage, "the mysql: URL's ssl-mode must be disabled, preferred, required or verify-identity");
}

void SetOptions(const std::string& options, Url& url) {
  std::optional<TlsMode> tls;
  for (const std::string& option : Split(options, '&')) {
    const size_t equals = option.find('=');
    const std::string name = WithDashes(option.substr(0, equals));
    const std::string value = PercentDecode(option.substr(equals + 1));
    if (name == "ssl-mode") {
      tls = TlsModeOf(WithDashes(value));
    } else if (name == "ssl-ca") {
      url.ca_file = value;
    } else if (name == "ssl-cert") {
      url.certificate_file = value;
    } else if (name == "ssl-key") {
      url.key_file = value;
    } else if (name == "socket") {
      url.socket = value;
    } else if (name == "connect-timeout") {
      url.connect_timeout_seconds = IntegerOf<uint16_t>(value).value_or(0);
      if (url.connect_timeout_seconds == 0)
        Fail(ErrorKind::kUsage, "the mysql: URL's connect-timeout must be a number of seconds");
    } else {
      Fail(ErrorKind::kUsage,
           "a mysql: URL has no option {}. There are: ssl-mode, ssl-ca, ssl-cert, ssl-key, socket, connect-timeout",
           Excerpt(name));
    }
  }
  url.tls = tls.value_or(url.ca_file.empty() ? TlsMode::kPreferred : TlsMode::kVerified);
  if (url.tls != TlsMode::kVerified && !url.ca_file.empty())
    Fail(ErrorKind::kUsage, "the mysql: URL has an ssl-ca that its ssl-mode would not use. Leave one of them out");
  // With no file, the library would trust any certificate on this machine.
  if (url.tls == TlsMode::kVerified && url.ca_file.empty()) url.ca_file = TrustedCertificates();
  if (url.tls == TlsMode::kVerified && url.ca_file.empty())
    Fail(ErrorKind::kUsage, "this machine has no certificate authorities. Add ssl-ca=FILE to the mysql: URL");
}

}  // namespace

Url Url::Parse(const std::string& text) {
  static const re2::RE2 form(
      R"((\w+://)(?:([^:/?]*)(?::([^/?]*))?@)?((\[[^\]]+\]|[^:/?@\[]*)(?::(\d+))?(?:/([^/?@]*))?)"
      R"((?:\?([\w-]+=[^&]*(?:&[\w-]+=[^&]*)*))?))");
  Url url;
  std::string scheme;
  std::string after_login;
  std::string port;
  std::string options;
  if (!re2::RE2::FullMatch(text, form, &scheme, &url.user, &url.password, &after_login, &url.host, &port, &url.database,
                           &options)) {
    FailAsUnreadable();
  }
  url.address = scheme + url.user + (url.user.empty() ? "" : "@") + after_login;
  if (url.password) {
    RegisterSecret(*url.password);
    url.password = PercentDecode(*url.password);
  } else if (const char* password = std::getenv("MYSQL_PWD")) {
    url.password = password;
  }
  RegisterSecret(url.password.value_or(""));
  url.user = PercentDecode(url.user);
  url.database = PercentDecode(url.database);
  if (url.host.starts_with('[')) url.host = url.host.substr(1, url.host.size() - 2);
  if (!port.empty()) url.port = IntegerOf<uint16_t>(port).value_or(0);
  SetOptions(options, url);
  if (url.port == 0 || (url.host.empty() && url.socket.empty())) FailAsUnreadable();
  return url;
}

}  // namespace lakeload::mysql
