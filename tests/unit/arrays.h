#pragma once

#include <gtest/gtest.h>

#include "base/error.h"
#include "columnar/column_builder.h"

namespace lakeload {

// A column of the named table type, from the text of its values; a null pointer is NULL.
inline ArrayPtr ColumnOf(std::string_view type, const std::vector<const char*>& values) {
  ColumnBuilder builder(ParseTypeName(type));
  for (const char* value : values) {
    if (value == nullptr) {
      builder.AppendNull();
    } else {
      EXPECT_STREQ(builder.AppendText(value), nullptr) << value;
    }
  }
  return builder.Finish();
}

}  // namespace lakeload
