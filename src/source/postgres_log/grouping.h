#pragma once

#include <deque>
#include <string>
#include <vector>

#include "source/postgres_log/logged_table.h"

namespace lakeload::postgres_log {

// The tables of a job that one slot feeds.
struct Group {
  std::string slot;
  std::string publication;
  std::vector<LoggedTable*> tables;

  Names table_names() const;
  // The tables that their marks list.
  Followers known_peers() const;
};

std::deque<LoggedTable> TablesOf(Session& session, const capture::Job& job);

// A table's slot is the one that is asked for, else the one that it has had. One with neither joins the others, or gets
// a slot that is named after the destination and the tables.
std::vector<Group> GroupBySlot(Session& session, const CaptureOptions& asked, std::deque<LoggedTable>& tables);

}  // namespace lakeload::postgres_log
