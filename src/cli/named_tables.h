#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "load/tracked_table.h"
#include "model/destination.h"

// For the commands that take tables as their arguments.
namespace lakeload {

// Throws a usage error that lists the tables that there are.
[[noreturn]] void FailNoSuchTable(const TableName& name, Destination& destination);

// The tables that are named, in `schema` unless they say otherwise; or, with none, all those of `schema`, or of the
// destination if that is empty too. Throws a usage error if there is none.
std::vector<TableName> ChosenTables(const Names& tables, const std::string& schema, Destination& destination);

// The table that is typed as NAME or SCHEMA.NAME, after a look at it. Throws a usage error if it does not exist.
TrackedTable LookUpTable(const std::string& typed, Destination& destination);

// The error's message, after the table's name if it has one and the message lacks it.
std::string MessageAbout(const TableName& table, const Error& error);

}  // namespace lakeload
