#pragma once

#include <limits>
#include <map>
#include <optional>
#include <string>

#include "base/json.h"
#include "base/text.h"
#include "model/types.h"

namespace parquet {
class FileMetaData;
}

// A data file's statistics, in the JSON form that Delta's log keeps. A missing bound is safe; a wrong one loses rows.
namespace lakeload {

// Parquet's bounds leave NaN out while Spark sorts it highest, so floating-point columns get none in a footer. They are
// tallied here instead, and get bounds in the log only if every value is finite.
struct FloatTally {
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -std::numeric_limits<double>::infinity();
  bool is_finite = true;
  int64_t nulls = 0;

  void Add(const arrow::Array& floats);
};

// Describes the first 32 columns and those in `also`, if they are not nested.
std::string StatisticsJson(const parquet::FileMetaData& footer, const arrow::Schema& schema, const Names& also,
                           const std::map<std::string, FloatTally>& floats);

// What a file may hold in one column, with bounds in the form of EncodeValue.
struct ColumnRange {
  std::optional<std::string> lowest;
  std::optional<std::string> highest;
  bool may_have_null = true;
};

// Reads any writer's statistics, and allows for the ways in which writers cut or round their bounds.
ColumnRange RangeOf(const Json& statistics, const arrow::Field& column);

}  // namespace lakeload
