#include "destination/lake/file_skipping.h"

#include "columnar/row_encoding.h"
#include "unit/arrays.h"

namespace lakeload {
namespace {

using Flags = std::vector<bool>;

Json Spanning(const Json& lowest, const Json& highest, int nulls = 0) {
  return {{"minValues", {{"k", lowest}}}, {"maxValues", {{"k", highest}}}, {"nullCount", {{"k", nulls}}}};
}

Flags MayMatch(const std::vector<Json>& files, const ArrayPtr& keys) {
  std::vector<ColumnRange> ranges;
  ranges.reserve(files.size());
  for (const Json& file : files) ranges.push_back(RangeOf(file, arrow::Field("k", keys->type())));
  FileSkipper skipper(ranges);
  skipper.See(*keys);
  Flags flags(files.size(), true);
  skipper.RuleOut(flags);
  return flags;
}

TEST(FileSkipper, FilesBetweenTwoKeysAreRuledOut) {
  const std::vector<Json> files = {Spanning(0, 9), Spanning(10, 19), Spanning(20, 29), Json()};
  EXPECT_EQ(MayMatch(files, ColumnOf("bigint", {"9", "20"})), (Flags{true, false, true, true}));
}

TEST(FileSkipper, ANullKeyNeedsOnlyTheFilesWithNulls) {
  EXPECT_EQ(MayMatch({Spanning(0, 9), Spanning(0, 9, 1)}, ColumnOf("bigint", {nullptr})), (Flags{false, true}));
}

TEST(FileSkipper, BoundsThatAWriterCutShortRuleNothingOutWrongly) {
  EXPECT_EQ(MayMatch({Spanning("a", "ab"), Spanning("a", "aa")}, ColumnOf("string", {"abz"})), (Flags{true, false}));
  const Json millisecond = Spanning("2026-01-01T00:00:00.000Z", "2026-01-01T00:00:00.000Z");
  EXPECT_EQ(MayMatch({millisecond}, ColumnOf("timestamp", {"2026-01-01T00:00:00.000999Z"})), Flags{true});
  EXPECT_EQ(MayMatch({Spanning(1e17, 1e17)}, ColumnOf("decimal(38,0)", {"100000000000000001"})), Flags{true});
}

}  // namespace
}  // namespace lakeload
