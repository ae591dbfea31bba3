#pragma once

#include <string>
#include <string_view>

#include "base/text.h"
#include "model/types.h"

namespace lakeload::databricks {

// Every name and value reaches a statement through these.

// Throws for a name that holds "${", which a warehouse would substitute and which no escape protects.
std::string QuoteName(std::string_view name);
// Such as `catalog`.`schema`.`table`.
std::string QuotePath(const Names& parts);
// Their names, with commas between.
std::string QuoteNames(const arrow::FieldVector& fields);
std::string QuoteString(std::string_view text);

// A column of the rows that statements call `source` and `target`.
inline std::string OfSource(const std::string& column) { return "source." + QuoteName(column); }
inline std::string OfTarget(const std::string& column) { return "target." + QuoteName(column); }

std::string SqlType(const arrow::DataType& type);
// A value as a string or binary literal, or NULL; ReadLiteral turns it into the value again.
std::string LiteralOf(const arrow::Array& array, int64_t row);
std::string ReadLiteral(const std::string& literal, const arrow::DataType& type);
// Nested values are written as JSON, which has no bytes, and only strings for keys.
bool HasLiterals(const arrow::DataType& type);
// JSON that keeps the microseconds of any time inside the value.
std::string ToJson(const std::string& expression);

// A value in a form that <=> takes, which a map is not.
std::string Comparable(const std::string& expression, const arrow::DataType& type);

// What `make` gives for each item, with `separator` between.
std::string Listed(const auto& items, const auto& make, std::string_view separator = ", ") {
  Names parts;
  for (const auto& item : items) parts.push_back(make(item));
  return Join(parts, separator);
}

std::string GrantStatement(std::string_view privileges, std::string_view kind, const Names& object,
                           std::string_view principal);

}  // namespace lakeload::databricks
