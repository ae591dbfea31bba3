#include "source/odbc/connection_string.h"

#include <re2/re2.h>

#include "base/error.h"
#include "base/secrets.h"
#include "base/text.h"

namespace lakeload::odbc {

ConnectionString ConnectionString::Parse(const std::string& url) {
  // In braces a value may hold semicolons, and a closing brace if it is doubled.
  static const re2::RE2 setting(R"([\s;]*([^=;]*[^=;\s])\s*=\s*(\{((?:[^}]|\}\})*)\}\s*|[^{;][^;]*|)(?:;[\s;]*|$))");
  static const re2::RE2 place("dsn|filedsn|server|servername|addr|address|host|hostname|port|database|dbq|system");
  static const re2::RE2 harmless("driver|uid|user|username|protocol|encrypt|security|sslmode");
  static const re2::RE2 secret("pwd|pass|secret|token|key|pqopt");
  ConnectionString parsed{.text = url.substr(url.find(':') + 1)};
  Names shown;
  Names places;
  std::string_view rest = parsed.text;
  std::string name;
  std::string value;
  std::string in_braces;
  while (re2::RE2::Consume(&rest, setting, &name, &value, &in_braces)) {
    const std::string key = Lower(name);
    if (re2::RE2::PartialMatch(key, secret)) {
      RegisterSecret(in_braces);
      re2::RE2::GlobalReplace(&in_braces, R"(\}\})", "}");
      RegisterSecret(value.starts_with('{') ? in_braces : value);
    }
    const bool is_place = re2::RE2::FullMatch(key, place);
    if (is_place) places.push_back(std::format("{}={}", key, value));
    if (is_place || re2::RE2::FullMatch(key, harmless)) shown.push_back(std::format("{}={}", name, value));
  }
  if (!rest.empty() || shown.empty()) {
    Fail(ErrorKind::kUsage,
         "the odbc: connection string cannot be read. Write odbc:DSN=NAME;UID=USER;PWD=PASSWORD or "
         "odbc:Driver=NAME;..., with braces around a value that holds a semicolon");
  }
  std::ranges::sort(places);
  parsed.place = Join(places, ";");
  parsed.address = "odbc:" + Join(shown, ";");
  return parsed;
}

}  // namespace lakeload::odbc
