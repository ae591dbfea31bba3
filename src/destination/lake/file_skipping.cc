#include "destination/lake/file_skipping.h"

#include <algorithm>

#include "columnar/row_encoding.h"

namespace lakeload {

std::vector<ColumnRange> RangesOf(const delta::DataFiles& data, const delta::Files& files, const FieldPtr& column) {
  std::vector<ColumnRange> ranges;
  for (const delta::AddFile& file : files) ranges.push_back(data.RangeOf(file, column));
  return ranges;
}

FileSkipper::FileSkipper(std::vector<ColumnRange> ranges) : ranges_(std::move(ranges)) {
  for (const ColumnRange& range : ranges_) {
    if (range.lowest) bounds_.push_back(*range.lowest);
    if (range.highest) bounds_.push_back(*range.highest);
  }
  std::ranges::sort(bounds_);
  seen_slots_ = std::vector<std::atomic<bool>>(2 * bounds_.size() + 1);
}

size_t FileSkipper::SlotOf(std::string_view value) const {
  const auto next = std::ranges::lower_bound(bounds_, value, std::less<std::string_view>());
  return 2 * (next - bounds_.begin()) + (next != bounds_.end() && *next == value ? 1 : 0);
}

void FileSkipper::See(std::string_view value) {
  std::atomic<bool>& seen = value[0] == '\0' ? seen_null_ : seen_slots_[SlotOf(value)];
  if (!seen.load(std::memory_order_relaxed)) seen = true;
}

void FileSkipper::See(const arrow::Array& values) {
  std::string encoded;
  for (int64_t row = 0; row < values.length(); ++row) {
    encoded.clear();
    EncodeValue(values, row, encoded);
    See(encoded);
  }
}

void FileSkipper::RuleOut(std::vector<bool>& may_match) const {
  std::vector<size_t> seen_before = {0};
  for (const std::atomic<bool>& seen : seen_slots_) seen_before.push_back(seen_before.back() + (seen ? 1 : 0));
  for (size_t file = 0; file < ranges_.size(); ++file) {
    const ColumnRange& range = ranges_[file];
    const size_t first = range.lowest ? SlotOf(*range.lowest) : 0;
    const size_t end = range.highest ? SlotOf(*range.highest) + 1 : seen_slots_.size();
    if (seen_before[end] == seen_before[first] && !(seen_null_ && range.may_have_null)) may_match[file] = false;
  }
}

}  // namespace lakeload
