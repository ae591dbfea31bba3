#include "load/column_text.h"

#include "base/time_text.h"

namespace lakeload {

Names DescribeColumns(const arrow::FieldVector& fields) {
  Names columns;
  columns.reserve(fields.size());
  for (const FieldPtr& field : fields) columns.push_back(field->name() + " " + TypeName(*field->type()));
  return columns;
}

std::string MomentAsValue(int64_t millis, const arrow::DataType& type) {
  const int64_t micros = millis * 1000;
  if (type.id() == arrow::Type::DATE32) return FormatDate(micros / kMicrosPerDay);
  return FormatDateTime(micros, 6) + (HasTimestampNtz(type) ? "" : "Z");
}

}  // namespace lakeload
