#pragma once

#include <string>

#include "base/text.h"
#include "columnar/value_text.h"

namespace lakeload::capture {

// Such as "shop 3, id 17", for messages.
inline std::string KeyText(const arrow::RecordBatch& keys, int64_t row) {
  Names parts;
  for (int column = 0; column < keys.num_columns(); ++column) {
    const ArrayPtr values = keys.column(column);
    parts.push_back(keys.column_name(column) + " " + (values->IsNull(row) ? "NULL" : Excerpt(ValueText(*values, row))));
  }
  return Join(parts);
}

}  // namespace lakeload::capture
