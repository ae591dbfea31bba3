#pragma once

#include <string>
#include <vector>

#include "source/capture/database.h"
#include "source/odbc/handle.h"

namespace lakeload::odbc {

// A column of a result, as the driver describes it.
struct Field {
  std::string name;
  std::string type_name;  // The database's.
  SQLSMALLINT type = SQL_UNKNOWN_TYPE;
  SQLULEN size = 0;  // In characters, bytes or digits. Zero if it has no limit, or none is known.
  SQLSMALLINT scale = 0;
  bool is_unsigned = false;
  bool is_nullable = true;
};

// For one thread at a time.
class Connection {
 public:
  explicit Connection(const std::string& connection_string);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  const Handle& handle() const { return connection_; }

  // An answer of SQLGetInfo. It is empty, or zero, if the driver has none.
  std::string TextInfo(SQLUSMALLINT question) const;
  SQLUINTEGER MaskInfo(SQLUSMALLINT question) const;

  // From now on nothing commits.
  void Begin();

  capture::TextRows Run(const std::string& sql) const;

 private:
  Handle environment_;
  Handle connection_;
};

class Statement {
 public:
  explicit Statement(const Connection& connection) : handle_(SQL_HANDLE_STMT, &connection.handle()) {}

  const Handle& handle() const { return handle_; }

  void Prepare(const std::string& sql) const;
  void Execute(const std::string& sql) const;
  std::vector<Field> Fields() const;

  // Reads the whole of a value of the current row into `bytes`. False if it is NULL. The first column is 0.
  bool ReadValue(size_t column, SQLSMALLINT c_type, std::string& bytes) const;
  capture::TextRows ReadAllAsText() const;

 private:
  Handle handle_;
};

// The bytes that a driver puts after a value of this type, and does not count.
size_t TerminatorSize(SQLSMALLINT c_type);

}  // namespace lakeload::odbc
