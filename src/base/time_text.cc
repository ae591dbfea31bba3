#include "base/time_text.h"

#include <chrono>
#include <format>

#include "base/text.h"

namespace lakeload {
namespace {

namespace chrono = std::chrono;

constexpr int64_t kMicrosPerSecond = 1'000'000;

// Whether the text starts with this shape, in which "0" stands for any digit.
template <size_t kSize>
[[gnu::always_inline]] inline bool HasShape(std::string_view text, const char (&shape)[kSize]) {
  bool fits = true;
#pragma GCC unroll 16
  for (size_t at = 0; at + 1 < kSize; ++at) fits &= shape[at] == '0' ? IsDigit(text[at]) : text[at] == shape[at];
  return fits;
}

int TwoDigits(std::string_view text, size_t at) { return (text[at] - '0') * 10 + (text[at + 1] - '0'); }

// The short way for "2026-01-31", and for that with "T23:59:59", six places or none, and "Z" or "+00:00". False leaves
// the text to the scanner.
bool ParseCommonForm(std::string_view text, ParsedTime& time) {
  if (text.size() < 10 || !HasShape(text, "0000-00-00")) return false;
  const int year = TwoDigits(text, 0) * 100 + TwoDigits(text, 2);
  const chrono::year_month_day date = chrono::year(year) / TwoDigits(text, 5) / TwoDigits(text, 8);
  if (year == 0 || !date.ok()) return false;
  time.micros = chrono::sys_days(date).time_since_epoch().count() * kMicrosPerDay;
  if (text.size() == 10) return true;
  if (text.size() < 20 || !HasShape(text.substr(10), "T00:00:00")) return false;
  const int hour = TwoDigits(text, 11);
  const int minute = TwoDigits(text, 14);
  const int second = TwoDigits(text, 17);
  time.micros += ((hour * 60 + minute) * 60 + second) * kMicrosPerSecond;
  text.remove_prefix(19);
  if (text.size() > 7 && HasShape(text, ".000000")) {
    time.micros += (TwoDigits(text, 1) * 100 + TwoDigits(text, 3)) * 100 + TwoDigits(text, 5);
    text.remove_prefix(7);
  }
  time.has_clock = time.has_zone = true;
  return hour < 24 && minute < 60 && second < 60 && (text == "Z" || text == "+00:00");
}

class TimeScanner {
 public:
  explicit TimeScanner(std::string_view text) : rest_(text) {}

  bool done() const { return rest_.empty(); }
  bool AtDigit() const { return !done() && IsDigit(rest_[0]); }

  bool Take(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  // Days since 1970.
  std::optional<int64_t> Date() {
    const int year = Number(4);
    const bool dashed = Take('-');
    if (year < 1) return std::nullopt;
    if (Take('W')) return WeekDate(year, dashed);
    const int month = Number(2);
    const int day = Take('-') == dashed ? Number(2) : -1;
    if (month < 0 || day < 0) return std::nullopt;
    const chrono::year_month_day date = chrono::year(year) / month / day;
    if (!date.ok()) return std::nullopt;
    return chrono::sys_days(date).time_since_epoch().count();
  }

  // Adds a time of day, less its offset from UTC, to `time`.
  bool ClockAndZone(ParsedTime& time) {
    if (!Clock(time.micros, time.finer_than_micros)) return false;
    time.has_clock = true;
    if (done()) return true;
    Take(' ');
    time.has_zone = true;
    if (rest_ == "Z" || rest_ == "z" || rest_ == "UTC") return true;
    const bool behind = Take('-');
    int64_t offset = 0;
    if ((!behind && !Take('+')) || !Clock(offset, time.finer_than_micros)) return false;
    time.offset_micros = behind ? -offset : offset;
    time.micros -= time.offset_micros;
    return done();
  }

 private:
  // -1 unless exactly that many digits come next.
  int Number(int digits) {
    if (std::ssize(rest_) < digits) return -1;
    int value = 0;

    for (int index = 0; index < digits; ++index) {
      if (!IsDigit(rest_[index])) return -1;
      value = value * 10 + (rest_[index] - '0');
    }
    rest_.remove_prefix(digits);
    return value;
  }

  std::optional<int64_t> WeekDate(int year, bool dashed) {
    const int week = Number(2);
    const int weekday = (dashed ? Take('-') : AtDigit()) ? Number(1) : 1;
    if (week < 1 || weekday < 1 || weekday > 7) return std::nullopt;
    // A week belongs to the year that holds its Thursday.
    const chrono::sys_days thursday =
        chrono::sys_days(chrono::year(year) / 1 / chrono::Thursday[1]) + chrono::weeks(week - 1);
    if (chrono::year_month_day(thursday).year() != chrono::year(year)) return std::nullopt;
    return thursday.time_since_epoch().count() + weekday - 4;
  }

  bool Clock(int64_t& micros, bool& finer) {
    const int hour = Number(2);
    const bool colons = Take(':');
    const int minute = colons || AtDigit() ? Number(2) : 0;
    const bool has_seconds = colons ? Take(':') : AtDigit();
    const int second = has_seconds ? Number(2) : 0;
    if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || second < 0 || second > 59) return false;
    micros += ((hour * 60 + minute) * 60 + second) * kMicrosPerSecond;
    if (!has_seconds || (!Take('.') && !Take(','))) return true;
    if (!AtDigit()) return false;
    int fraction = 0;
    for (int place = 0; place < 6; ++place) fraction = fraction * 10 + (AtDigit() ? Number(1) : 0);
    while (AtDigit()) finer |= Number(1) != 0;
    micros += fraction;
    return true;
  }

  std::string_view rest_;
};

}  // namespace

std::optional<ParsedTime> ParseDateTime(std::string_view text) {
  if (ParsedTime time; ParseCommonForm(text, time)) return time;
  TimeScanner scanner(text);
  const std::optional<int64_t> days = scanner.Date();
  if (!days) return std::nullopt;
  ParsedTime time{.micros = *days * kMicrosPerDay};
  if (scanner.done()) return time;
  if (!scanner.Take('T') && !scanner.Take(' ') && !scanner.Take('t')) return std::nullopt;
  return scanner.ClockAndZone(time) ? std::optional(time) : std::nullopt;
}

std::optional<std::string> FullTimeOfDay(std::string_view text) {
  TimeScanner scanner(text);
  scanner.Take('T');
  ParsedTime time;
  if (!scanner.ClockAndZone(time)) return std::nullopt;
  const auto clock = [](int64_t micros) {
    return FormatDateTime(micros, micros % kMicrosPerSecond == 0 ? 0 : 6).substr(11);
  };
  std::string full = clock(time.micros + time.offset_micros);
  if (!time.has_zone) return full;
  const std::string offset = clock(std::abs(time.offset_micros));
  return full + (time.offset_micros < 0 ? "-" : "+") + offset.substr(0, offset.substr(5) == ":00" ? 5 : offset.size());
}

bool IsInCalendar(int64_t micros) { return micros >= kFirstMicros && micros <= kLastMicros; }

std::string FormatDate(int64_t days) {
  const chrono::year_month_day date{chrono::sys_days(chrono::days(days))};
  return std::format("{:04}-{:02}-{:02}", int{date.year()}, unsigned{date.month()}, unsigned{date.day()});
}

std::string FormatDateTime(int64_t micros, int places) {
  const int64_t in_day = (micros % kMicrosPerDay + kMicrosPerDay) % kMicrosPerDay;
  const int64_t days = micros / kMicrosPerDay - (micros % kMicrosPerDay < 0 ? 1 : 0);
  const int64_t seconds = in_day / kMicrosPerSecond;
  std::string text = std::format("{}T{:02}:{:02}:{:02}.{:06}", FormatDate(days), seconds / 3600, seconds / 60 % 60,
                                 seconds % 60, in_day % kMicrosPerSecond);
  text.resize(text.size() - (places == 0 ? 7 : 6 - places));
  return text;
}

}  // namespace lakeload
