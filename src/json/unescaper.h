#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "json/parser.h"

namespace lakeload {

// Unescapes strings of a padded line, each at most twice.
class Unescaper {
 public:
  Unescaper();

  // Voids the text that has been given so far.
  void StartLine(size_t line_bytes) {
    line_bytes_ = line_bytes;
    end_ = nullptr;
  }

  // `string` follows an opening quote that is closed within the line. Null text if an escape is not valid.
  std::string_view Unescaped(const char* string);

 private:
  ondemand::parser parser_;
  std::vector<uint8_t> text_;
  size_t line_bytes_ = 0;
  uint8_t* end_ = nullptr;  // Null until the line has needed it.
};

}  // namespace lakeload
