#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// ISO 8601 dates and times, in the years 1 to 9999.
namespace lakeload {

inline constexpr int64_t kMicrosPerDay = 86'400'000'000;
// The ends of the calendar, which has the years 1 to 9999.
inline constexpr int64_t kFirstMicros = -719'162 * kMicrosPerDay;
inline constexpr int64_t kLastMicros = 2'932'897 * kMicrosPerDay - 1;

struct ParsedTime {
  int64_t micros = 0;  // Since 1970: in UTC when there is a zone, else as the clock read.
  int64_t offset_micros = 0;
  bool has_clock = false;
  bool has_zone = false;
  bool finer_than_micros = false;  // Digits that `micros` cannot hold were not zero.
};

// A calendar or week date, optionally followed by a time and an offset, with or without separators.
std::optional<ParsedTime> ParseDateTime(std::string_view text);

// A time of day in full, such as "03:04:00+00:00" for "03:04Z". Nothing for any other text.
std::optional<std::string> FullTimeOfDay(std::string_view text);

// Whether a moment lies in the years that every engine can print and parse.
bool IsInCalendar(int64_t micros);

std::string FormatDate(int64_t days);

// "2026-01-02T03:04:05" and `places` digits of the second, rounded down.
std::string FormatDateTime(int64_t micros, int places);

}  // namespace lakeload
