#pragma once

#include <string>

#include <mariadb/mysql.h>

#include "source/capture/database.h"

namespace lakeload::mysql {

// `declared` is as the catalog spells it, such as "int(10) unsigned".
capture::Column ColumnOf(std::string name, const std::string& declared);

// A type of the catalog's that holds the values of a column of a result.
std::string DeclaredTypeOf(const MYSQL_FIELD& field);

// MySQL 9's VECTOR, which the library does not know.
inline constexpr int kVectorType = 242;

}  // namespace lakeload::mysql
