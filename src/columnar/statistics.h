#pragma once

#include <optional>
#include <set>
#include <string>

#include "base/json.h"
#include "base/text.h"
#include "model/types.h"

namespace parquet {
class FileMetaData;
}

// A data file's statistics, in the JSON form that Delta's log keeps. A missing bound is safe; a wrong one loses rows.
namespace lakeload {

// Describes the first 32 columns and those in `also`, if they are not nested. Parquet leaves NaN out of its bounds
// while Spark sorts it highest, so columns in `not_finite` get none.
std::string StatisticsJson(const parquet::FileMetaData& footer, const arrow::Schema& schema, const Names& also,
                           const std::set<std::string>& not_finite);

// What a file may hold in one column, with bounds in the form of EncodeValue.
struct ColumnRange {
  std::optional<std::string> lowest;
  std::optional<std::string> highest;
  bool may_have_null = true;
};

// Reads any writer's statistics, and allows for the ways in which writers cut or round their bounds.
ColumnRange RangeOf(const Json& statistics, const arrow::Field& column);

}  // namespace lakeload
