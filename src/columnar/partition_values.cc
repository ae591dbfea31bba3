#include "columnar/partition_values.h"

#include "base/error.h"

namespace lakeload {

void CheckPartitionValues(const arrow::RecordBatch& changes, const Names& partitions, const WriteRule& rule) {
  // Debezium fills the NOT NULL text of a deleted row with empty strings.
  const auto ops = std::static_pointer_cast<arrow::Int8Array>(changes.GetColumnByName(kOpColumn));
  const bool is_soft = rule.fold && rule.fold->is_soft();
  const auto brings_values = [&](int64_t row) {
    const Op op = ops && ops->IsValid(row) ? static_cast<Op>(ops->Value(row)) : Op::kUpsert;
    return op == Op::kUpsert || (op == Op::kDeletedRow && (!rule.fold || is_soft));
  };
  for (const std::string& name : partitions) {
    const FieldPtr field = FindField(changes.schema()->fields(), name);
    const auto values =
        field ? std::dynamic_pointer_cast<arrow::BinaryArray>(changes.GetColumnByName(field->name())) : nullptr;
    // Even a bare delete leaves its key and its position in a row.
    const bool is_always_stored = is_soft && field && rule.Identifies(field->name());
    for (int64_t row = 0; values && row < values->length(); ++row) {
      if (values->IsNull(row) || values->value_length(row) > 0) continue;
      if (!is_always_stored && !brings_values(row)) continue;
      Fail(ErrorKind::kBadInput,
           "the partition column {} has an empty string, which Delta would store as NULL. Send NULL or another value, "
           "as a stream map can, or load a table that is not partitioned by it",
           field->name());
    }
  }
}

}  // namespace lakeload
