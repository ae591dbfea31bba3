#include "source/capture/cursor_mark.h"

#include <gtest/gtest.h>

#include "base/time_text.h"

namespace lakeload::capture {
namespace {

int64_t At(const std::string& time) { return ParseDateTime(time).value_or(ParsedTime()).micros; }

CursorView ViewOfTimes(CursorKind kind, const std::string& highest) {
  return {.survey = {kind, At(highest), At(highest)}, .taken_micros = At("2026-03-02T12:00:00")};
}

TEST(CursorMark, AnOpenTransactionHoldsTheMarkBackByItsAge) {
  CursorView view = ViewOfTimes(CursorKind::kLocalTime, "2026-03-02T21:00:00");
  view.oldest_open_micros = At("2026-03-02T10:00:00");
  EXPECT_EQ(CursorMark().After(view, std::nullopt, {}).Lowest({}), At("2026-03-02T18:55:00"));
}

TEST(CursorMark, TheMarkNeverFalls) {
  const CursorMark mark{.kind = CursorKind::kInstant, .mark = At("2026-03-02T11:00:00")};
  const CursorView view = ViewOfTimes(CursorKind::kInstant, "2026-03-01T11:00:00");
  EXPECT_EQ(mark.After(view, mark.Lowest({}), {}).mark, mark.mark);
  EXPECT_EQ(mark.After({.survey = {CursorKind::kInstant}}, mark.Lowest({}), {}).mark, mark.mark);
}

TEST(CursorMark, OnlyATimeWithNoZoneIsHeldBackAtNight) {
  const auto mark_of = [](CursorKind kind) {
    return CursorMark().After(ViewOfTimes(kind, "2025-10-26T02:59:00"), std::nullopt, {}).mark;
  };
  EXPECT_EQ(mark_of(CursorKind::kLocalTime), At("2025-10-26T01:59:00"));
  EXPECT_EQ(mark_of(CursorKind::kInstant), At("2025-10-26T02:59:00"));
}

TEST(CursorMark, ANumberCountsOnceEveryTransactionOfItsTimeHasEnded) {
  const auto view = [](int64_t highest, int64_t taken, int64_t oldest_open) {
    return CursorView{{CursorKind::kNumber, highest}, taken, oldest_open};
  };
  CursorMark mark = CursorMark().After(view(10, 100, 50), std::nullopt, {});
  mark = CursorMark::FromJson(mark.ToJson()).After(view(20, 200, 50), std::nullopt, {});
  EXPECT_EQ(mark.mark, std::nullopt);
  mark = CursorMark::FromJson(mark.ToJson()).After(view(30, 300, 150), std::nullopt, {});
  EXPECT_EQ(mark.mark, 10);
  EXPECT_EQ(mark.After(view(30, 400, 350), 10, {}).mark, 30);
}

TEST(CursorMark, WhereTransactionsCannotBeSeenANumberWaitsForTheOverlap) {
  const auto view = [](int64_t seconds) { return CursorView{{CursorKind::kNumber, 10}, seconds * 1'000'000}; };
  const CursorMark mark = CursorMark().After(view(0), std::nullopt, {});
  EXPECT_EQ(mark.After(view(299), std::nullopt, {}).mark, std::nullopt);
  EXPECT_EQ(mark.After(view(300), std::nullopt, {}).mark, 10);
}

TEST(CursorMark, AnOverlapBeyondTheLowestValueReadsEverything) {
  EXPECT_EQ((CursorMark{.mark = INT64_MIN + 1}.Lowest({.overlap_count = 5})), std::nullopt);
  EXPECT_EQ((CursorMark{.kind = CursorKind::kInstant, .mark = At("0001-01-01T00:01:00")}.Lowest({})), std::nullopt);
}

}  // namespace
}  // namespace lakeload::capture
