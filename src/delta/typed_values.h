#pragma once

#include <cstdint>
#include <string>

#include "base/json.h"
#include "columnar/column_builder.h"
#include "model/types.h"

namespace lakeload::delta {

// Converts a data file's statistics and partition values between the text that a commit holds and the typed columns,
// stats_parsed and partitionValues_parsed, that a checkpoint may hold. A bound that is in any doubt is left out.
class TypedValues {
 public:
  explicit TypedValues(const Json& metadata);

  const TypePtr& StatisticsType() const { return statistics_; }
  TypePtr PartitionType() const { return arrow::struct_(partitions_); }  // It has no fields if there are no partitions.

  // Each appends one value of the type above, from an `add` action.
  static void AppendStatistics(const Json& add, ColumnBuilder& builder);
  static void AppendPartition(const Json& add, ColumnBuilder& builder);

  // These take any writer's columns.
  std::string StatisticsText(const arrow::StructArray& statistics, int64_t row) const;
  Json PartitionValues(const arrow::StructArray& partition, int64_t row) const;

 private:
  TypePtr statistics_;  // In both, columns have their physical names.
  arrow::FieldVector partitions_;
};

}  // namespace lakeload::delta
