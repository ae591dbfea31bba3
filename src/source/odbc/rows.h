#pragma once

#include <string>

#include "source/capture/database.h"
#include "source/odbc/connection.h"

namespace lakeload::odbc {

// Runs a statement of Dialect::Select, and passes on its rows. They are fetched in blocks, unless a column is long:
// not every driver can read such a value in pieces from within a block.
void ReadRows(const Connection& connection, const std::string& sql, const capture::Relation& relation,
              const capture::TakeBatch& take);

}  // namespace lakeload::odbc
