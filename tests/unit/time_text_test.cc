#include "base/time_text.h"

#include <gtest/gtest.h>

namespace lakeload {
namespace {

TEST(TimeText, SpellingsOfOneMomentAgree) {
  for (const char* text : {"2026-01-01T00:00:00.5Z", "2026-01-01 01:00:00.500000+01:00", "20251231T190000,5-0500",
                           "2026-W01-4T00:00:00.500000000z", "2026-01-01 00:00:00.5 UTC"}) {
    const std::optional<ParsedTime> time = ParseDateTime(text);
    ASSERT_TRUE(time) << text;
    EXPECT_EQ(time->micros, 1'767'225'600'500'000) << text;
    EXPECT_TRUE(time->has_zone && !time->finer_than_micros) << text;
  }
}

TEST(TimeText, ImpossibleTimesAreRefused) {
  for (const char* text :
       {"2026-02-29", "2026-13-01", "0000-01-01", "2026-1-1", "2026-0101", "01/02/2026", "2025-W53-1",
        "2026-01-01T24:00:00", "2026-01-01T00:00:00.", "2026-01-01T00:00:00+1", "2026-01-01T"}) {
    EXPECT_FALSE(ParseDateTime(text)) << text;
  }
}

TEST(TimeText, DigitsBelowAMicrosecondAreReported) {
  EXPECT_TRUE(ParseDateTime("2026-01-01T00:00:00.0000001")->finer_than_micros);
}

TEST(TimeText, WhatIsFormattedParsesBack) {
  for (int64_t micros = -719'162 * kMicrosPerDay; IsInCalendar(micros); micros += 97 * kMicrosPerDay + 12'345'678'901) {
    ASSERT_EQ(ParseDateTime(FormatDateTime(micros, 6)).value().micros, micros);
  }
  EXPECT_EQ(FormatDateTime(-1, 3), "1969-12-31T23:59:59.999");
}

TEST(TimeText, ATimeOfDayIsWrittenInFull) {
  EXPECT_EQ(FullTimeOfDay("03:04Z"), "03:04:00+00:00");
  EXPECT_EQ(FullTimeOfDay("230405.5-0530"), "23:04:05.500000-05:30");
  EXPECT_EQ(FullTimeOfDay("00:00:00+01:02:03"), "00:00:00+01:02:03");
  EXPECT_EQ(FullTimeOfDay("24:00"), std::nullopt);
}

}  // namespace
}  // namespace lakeload
