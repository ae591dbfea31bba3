#pragma once

#include <string>

#include "source/capture/database.h"
#include "source/postgres/types.h"

// The SQL that reads a relation.
namespace lakeload::postgres {

// A SELECT that ends in a WHERE clause, so that "AND ..." may follow.
std::string SelectFrom(const capture::Selection& selection, const std::string& list);
// Every column, as it is.
std::string SelectColumns(const capture::Relation& relation);
// What to select so that the column is sent in this form.
std::string ExpressionOf(const capture::Column& column, Wire wire);

std::string ConditionOf(const capture::Relation& relation, const capture::CursorRange& range);
std::string TimeLiteral(int64_t micros, capture::CursorKind kind);

}  // namespace lakeload::postgres
