#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "json/parser.h"
#include "json/tokens.h"
#include "model/types.h"
#include "transform/member_tools.h"

namespace lakeload {

// Gives cells of a row as the members of a record, with the values that a Singer tap would send.
class RowTokens {
 public:
  // Voids the last record.
  void Start();
  // Returns the member's place, for `at`. The name and the array must outlive the record.
  size_t Add(std::string_view name, const arrow::Array& array, int64_t row, bool holds_json);
  void AddNull(std::string_view name);
  // Takes from the last member, if it is a decimal, the zeros that only its scale has put there.
  void TrimDecimal(const arrow::Array& array);
  const JsonToken& Finish();

  const JsonToken& at(size_t place) const { return tokens_[place]; }

 private:
  void AddValue(std::string_view name, const arrow::Array& array, int64_t row);
  void AddMembers(const arrow::Array& array, int64_t row);
  bool TryToAddJson(std::string_view name, std::string_view text);

  JsonTokens tokens_;
  TextPool texts_;
  std::deque<LineParser> parsers_;  // One for each JSON text of the record, whose strings it holds.
  size_t parsers_used_ = 0;
};

}  // namespace lakeload
