#pragma once

#include <string>

namespace lakeload::odbc {

struct ConnectionString {
  // Registers its secrets. Throws a usage error, which does not quote it.
  static ConnectionString Parse(const std::string& url);

  std::string text;     // For the driver.
  std::string address;  // The URL, with only the settings that are known to hold no secret.
  std::string place;    // The settings that say which database it is.
};

}  // namespace lakeload::odbc
