#pragma once

#include <string>

#include "json/tokens.h"

namespace lakeload::debezium {

// What Debezium sends in place of a large value that has not changed, in each type that can be large.
class Placeholder {
 public:
  // Empty text stands for Debezium's default.
  explicit Placeholder(const std::string& text);

  bool Matches(const JsonToken& value) const {
    return value.kind == JsonKind::kString ? value.text == text_ || value.text == base64_ || value.text == as_json_
                                           : value.is_container() && HoldsIt(value);
  }

 private:
  bool HoldsIt(const JsonToken& container) const;

  std::string text_;
  std::string base64_;
  std::string as_json_;  // An hstore that maps it to itself.
};

}  // namespace lakeload::debezium
