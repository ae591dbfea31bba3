#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/json.h"
#include "source/postgres/connection.h"
#include "source/postgres_log/messages.h"

// What PostgreSQL's catalog says of the server and of a table, as far as its log goes.
namespace lakeload::postgres_log {

using postgres::Connection;
using Findings = std::vector<Finding>;

inline constexpr int kOldestServerVersion = 130000;

// The rows of a query, as objects. An oid comes as text unless it is cast.
Json RowsOf(Connection& connection, const std::string& query);

// Throws the first finding that is a problem, with its remedy, and gives the warnings before it.
void Enforce(const Findings& findings);

// The version and the settings that a log needs.
Findings CheckServer(Connection& connection);

// A place in the log after every commit so far, which a stream is sure to reach.
Lsn EndOfLog(Connection& connection);

// The server can stream a transaction a moment before its catalog shows it. This waits for that, but not for ever, as
// the commit may itself be waiting for this stream as a synchronous standby.
void AwaitVisible(Connection& connection, Xid transaction);

struct Attribute {
  int number = 0;
  std::string name;
  Oid type = 0;
  int32_t modifier = 0;
  std::string generated;        // "s" if it is stored, "v" if it is virtual, else empty.
  bool fills_old_rows = false;  // Adding it may have given the rows of that time a value.

  bool operator==(const Attribute&) const = default;
};

// A table, or a partition at any depth under it.
struct Part {
  Oid oid = 0;
  Oid file = 0;  // Changes when it is truncated or rewritten. Zero if it has partitions in place of rows.
  std::string name;
  bool was_attached = false;  // It is older than its place in the table, so it may have come with rows.
};

struct SourceTable {
  capture::SourceName name;
  Oid oid = 0;
  bool is_partitioned = false;
  std::vector<Attribute> attributes;
  std::vector<Part> parts;

  // Throws if there is no such table.
  static SourceTable Read(Connection& connection, const capture::SourceName& name);
  const Attribute* Find(const std::string& column) const;
  // Of each part.
  std::map<Oid, Oid> Files() const;
};

// Whether the table can be published without harm to those who write it, and its changes applied by `key`, which may be
// empty.
Findings CheckIdentity(Connection& connection, const SourceTable& table, const Names& key);

}  // namespace lakeload::postgres_log
