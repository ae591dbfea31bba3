#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "load/tracked_table.h"
#include "source/capture/bookmark.h"
#include "source/capture/database.h"

// Showing, resetting and dropping the checkpoints that sources keep with a table, which must exist.
namespace lakeload::ops {

// The newest first. Each is an object with the `source`, its `kind`, the load that left it, and members of that kind.
std::vector<Json> DescribeCheckpoints(const TrackedTable& table);

// Makes each source's next run read from its start, and says what that will do. Throws if no source can be made to.
Names ResetCheckpoints(TrackedTable& table);

struct DropRequest {
  std::string url;  // Of the source's database; empty for the address in the checkpoint.
  bool leaves_source = false;
  std::function<std::unique_ptr<capture::Database>(const std::string& url)> open_database;
};

// Forgets every checkpoint, removes what a database keeps for the table, and says what it has done. Harmless to
// repeat, and to stop at any point.
Names DropCheckpoints(TrackedTable& table, const DropRequest& request, LoadRunner& runner);

}  // namespace lakeload::ops
