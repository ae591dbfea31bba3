#pragma once

#include <cstdint>
#include <string>

#include "base/text.h"
#include "model/types.h"

// Columns and their values, as manifests spell them.
namespace lakeload {

// Such as "id bigint".
Names DescribeColumns(const arrow::FieldVector& fields);

// A moment since 1970, as a value of a column of dates or times.
std::string MomentAsValue(int64_t millis, const arrow::DataType& type);

}  // namespace lakeload
