#pragma once

#include <vector>

#include "pipeline/tasks.h"

namespace lakeload {

// A table that has yet to join a log's slot shares no checkpoint with the others, so it must not stop them. Given a
// log's task that has failed with `error`, makes a failed task of each such table that is at fault, and one task of the
// rest. Empty if that would take no table out, or leave none.
std::vector<Task> SetAsideNewcomers(const Task& task, const Error& error, Destination& destination);

}  // namespace lakeload
