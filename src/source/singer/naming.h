#pragma once

#include <string>
#include <string_view>

#include "base/text.h"
#include "json/tokens.h"
#include "model/names.h"
#include "transform/stream_maps.h"

namespace lakeload {

// "sales-orders" lands in sales.orders.
TableName TableNamedBy(std::string_view stream);

// The stream map that takes a table out of the way of another of the same name. `source` is the stream as the tap names
// it.
std::string AdviseOnTableName(const std::string& source, const std::string& stream);
// The one that parts all the tap's `properties` that would share a name. Empty if it could not part those of `mapped`.
std::string AdviseOnColumnNames(const std::string& source, const JsonToken& properties, const MappedStream& mapped);

}  // namespace lakeload
