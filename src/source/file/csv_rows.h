#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

// Finds CSV's rows and fields one at a time, for headers and messages. CsvBlock does the bulk.
namespace lakeload {

struct CsvRow {
  std::string_view text;  // Without its line end.
  int64_t line = 0;
  size_t field_count = 1;
};

// Steps through the rows, passing over empty lines.
class CsvRowCursor {
 public:
  CsvRowCursor(std::string_view text, char delimiter, int64_t first_line)
      : rest_(text), delimiter_(delimiter), line_(first_line) {}

  // Its text is empty after the last row.
  CsvRow Next();
  // The line on which the last row ended.
  int64_t line() const { return line_; }

 private:
  void Pass(size_t bytes);

  std::string_view rest_;
  char delimiter_;
  int64_t line_;
};

// Whether a field of these rows is such as ` "a"`, whose quotes are part of its value.
bool HasSpaceBeforeQuote(std::string_view rows, char delimiter);

// Unquoted and trimmed.
Names FieldsOf(std::string_view row, char delimiter);

}  // namespace lakeload
