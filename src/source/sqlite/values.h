#pragma once

#include <string>

#include <sqlite3.h>

#include "source/capture/database.h"
#include "source/driver/batch_filler.h"

// SQLite lets any column hold any value, so a declared type is only a hope, and each value is checked against it.
namespace lakeload::sqlite {

// `declared` is empty for a column with no type, and for an expression.
capture::Column ColumnOf(std::string name, const std::string& declared);

void AddValue(driver::BatchFiller& filler, size_t column, sqlite3_value* value);

}  // namespace lakeload::sqlite
