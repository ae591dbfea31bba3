#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace lakeload::mysql {

enum class TlsMode : uint8_t { kDisabled, kPreferred, kRequired, kVerified };

struct Url {
  // Registers the password as a secret. Throws a usage error, which does not quote the URL.
  static Url Parse(const std::string& text);

  std::string address;  // The URL less its password.
  std::string user;
  std::optional<std::string> password;
  std::string host;
  unsigned port = 3306;
  std::string database;
  std::string socket;
  unsigned connect_timeout_seconds = 30;
  TlsMode tls = TlsMode::kPreferred;
  std::string ca_file;
  std::string certificate_file;
  std::string key_file;
};

}  // namespace lakeload::mysql
