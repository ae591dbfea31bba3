#pragma once

#include <string_view>

#include "columnar/column_builder.h"

namespace lakeload::postgres_log {

// Appends a value from the text that PostgreSQL prints for it under a Connection's settings. After a misfit the builder
// must not be used.
[[nodiscard]] Misfit AppendPrinted(std::string_view text, ColumnBuilder& column);

}  // namespace lakeload::postgres_log
