#pragma once

#include <string>
#include <string_view>

#include "base/text.h"
#include "json/tokens.h"
#include "model/names.h"

namespace lakeload {

// "sales-orders" lands in sales.orders.
TableName TableNamedBy(std::string_view stream);

// These give the stream map that takes a table or a column out of the way of another of the same name. `source` is the
// stream as the tap names it.
std::string AdviseOnTableName(const std::string& source, const std::string& stream);
std::string AdviseOnColumnName(const std::string& source, const Names& key, const JsonToken& property);

}  // namespace lakeload
