#pragma once

#include <atomic>
#include <string>
#include <string_view>
#include <vector>

#include "columnar/statistics.h"
#include "delta/data_files.h"

namespace lakeload {

// Rules out stored files, or row groups, by one key column's statistics. It weighs each staged value, not just their
// span, so one old key among recent ones does not drag in all the files between.
class FileSkipper {
 public:
  explicit FileSkipper(std::vector<ColumnRange> ranges);

  // Notes a staged value, in the form of EncodeValue. Safe from any thread.
  void See(std::string_view value);
  void See(const arrow::Array& values);

  // Once all values are seen, clears the flags of the files that can hold none of them.
  void RuleOut(std::vector<bool>& may_match) const;

 private:
  // The bounds cut the values into slots: odd ones are the bounds themselves, even ones the gaps around them.
  size_t SlotOf(std::string_view value) const;

  std::vector<ColumnRange> ranges_;
  std::vector<std::string> bounds_;
  std::vector<std::atomic<bool>> seen_slots_;
  std::atomic<bool> seen_null_ = false;
};

std::vector<ColumnRange> RangesOf(const delta::DataFiles& data, const delta::Files& files, const FieldPtr& column);

}  // namespace lakeload
