#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "source/capture/bookmark.h"
#include "source/postgres_log/catalog.h"

namespace lakeload::postgres_log {

// A table that is fed from a slot.
struct Follower {
  std::string table;
  std::string source;  // What its checkpoint goes by.
  Oid oid = 0;         // Of the source's table.

  auto operator<=>(const Follower&) const = default;
};

using Followers = std::set<Follower>;

// For messages.
std::string NamesOf(const Followers& followers);
Json FormatFollowers(const Followers& followers);
Followers ParseFollowers(const Json& json);

// What a table's bookmark says of the log. docs/postgres-log.md describes the stored form.
struct LogMark {
  Lsn floor = 0;  // The table has the transactions that committed before this, and no others.
  std::string slot;
  std::string publication;
  Oid oid = 0;             // Of the source's table.
  std::string membership;  // See Publication::Membership.
  std::string edition;     // See Publication::Edition.
  std::vector<Attribute> columns;
  std::map<Oid, Oid> files;  // See SourceTable::Files.
  Followers peers;           // The slot's tables, unless the publication lists them.

  // Nothing unless the bookmark is a log's, and has a slot.
  static std::optional<LogMark> Of(const std::optional<capture::Bookmark>& bookmark);
  capture::Bookmark Into(capture::Bookmark blank) const;
};

}  // namespace lakeload::postgres_log
