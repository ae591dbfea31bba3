#pragma once

#include <memory>
#include <span>
#include <string>

#include "source/capture/database.h"
#include "source/mysql/connection.h"

namespace lakeload::mysql {

// A prepared SELECT. Its rows come in the binary protocol, since the text one rounds a FLOAT to six digits.
class Query {
 public:
  Query(Connection& connection, const std::string& sql);
  Query(const Query&) = delete;
  Query& operator=(const Query&) = delete;
  // Ends the connection if rows are still on their way.
  ~Query();

  std::span<const MYSQL_FIELD> fields() const;

  // Streams the rows, and keeps no more than a batch of them.
  void Read(const capture::Relation& relation, const capture::TakeBatch& take);

 private:
  void CheckCall(bool has_failed) const;

  Connection& connection_;
  std::unique_ptr<MYSQL_STMT, decltype(&mysql_stmt_close)> statement_;
  bool is_streaming_ = false;
};

}  // namespace lakeload::mysql
