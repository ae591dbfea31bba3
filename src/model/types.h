#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <arrow/api.h>

#include "base/json.h"

// Each type of a Delta table has exactly one Arrow form here, and only those forms reach a destination.
namespace lakeload {

using TypePtr = std::shared_ptr<arrow::DataType>;
using FieldPtr = std::shared_ptr<arrow::Field>;
using SchemaPtr = std::shared_ptr<arrow::Schema>;
using ArrayPtr = std::shared_ptr<arrow::Array>;
using BatchPtr = std::shared_ptr<arrow::RecordBatch>;

inline constexpr int kMaxDecimalDigits = 38;

const TypePtr& TimestampType();
const TypePtr& TimestampNtzType();
TypePtr ListOf(TypePtr element, bool nullable = true);
TypePtr MapOf(TypePtr key, TypePtr value, bool nullable = true);

// Whether the type is, or holds somewhere inside, a timestamp with no zone.
bool HasTimestampNtz(const arrow::DataType& type);

// The SQL name, such as "bigint", "decimal(12,2)" or "array<string>".
std::string TypeName(const arrow::DataType& type);

// Reads the SQL or Delta name of a type that is not nested. Null when there is no such type.
TypePtr ParseTypeName(std::string_view name);

// The table type that holds every value of an Arrow type. Null when there is none.
TypePtr StorableType(const arrow::DataType& type);

// How a source's type stands to the type of the column that it fills. Every value is checked in each case.
enum class TypeFit : uint8_t {
  kAlike,        // The same kind of thing, such as two sizes of integer.
  kConvertible,  // Another kind of thing, such as text and a number.
  kImpossible,
};
TypeFit FitOf(const arrow::DataType& source, const arrow::DataType& column);

// The JSON form of schemas that Delta and Spark share. Reading refuses, by name, a type that has no Arrow form here.
Json FieldToJson(const arrow::Field& field);
Json SchemaToJson(const arrow::Schema& schema);
SchemaPtr SchemaFromJson(const Json& json);

// The most characters that a CHAR or VARCHAR column holds.
FieldPtr WithMaxLength(const arrow::Field& field, size_t characters);
std::optional<size_t> MaxLengthOf(const arrow::Field& field);

// Column names compare without regard to case. Null when there is no such field.
FieldPtr FindField(const arrow::FieldVector& fields, std::string_view name);

}  // namespace lakeload
