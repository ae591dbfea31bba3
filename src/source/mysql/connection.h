#pragma once

#include <memory>
#include <string>

#include <mariadb/mysql.h>

#include "source/capture/database.h"
#include "source/mysql/url.h"

namespace lakeload::mysql {

// A session in UTC and UTF-8, with none of the server's limits on time or rows. For one thread at a time.
class Connection {
 public:
  explicit Connection(const Url& url);

  MYSQL* get() const { return connection_.get(); }
  bool is_mariadb() const { return mariadb_connection(get()) != 0; }

  capture::TextRows Run(const std::string& sql);
  std::string QuoteText(const std::string& text) const;

  // Throws with the kind that the error's number calls for.
  [[noreturn]] static void FailWith(unsigned number, std::string_view state, std::string_view message);

 private:
  bool Connect(const Url& url, TlsMode tls);

  std::unique_ptr<MYSQL, decltype(&mysql_close)> connection_;
};

}  // namespace lakeload::mysql
