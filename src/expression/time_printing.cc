#include "expression/time_printing.h"

#include <algorithm>
#include <array>
#include <ctime>

#include "base/text.h"
#include "expression/calendar.h"
#include "expression/printing.h"

namespace lakeload::python {
namespace {

// Empty if there is no zone.
std::string OffsetText(const Value& zoned, std::string_view colon) {
  if (!zoned.has_zone) return "";
  const int seconds = std::abs(zoned.offset_seconds);
  const std::string text =
      std::format("{}{:02}{}{:02}", zoned.offset_seconds < 0 ? '-' : '+', seconds / 3600, colon, seconds / 60 % 60);
  return seconds % 60 == 0 ? text : std::format("{}{}{:02}", text, colon, seconds % 60);
}

// Fills in what Python does itself, and leaves the rest for the C library, as Python does.
std::string WithOwnDirectives(const Value& moment, std::string_view format) {
  std::string out;
  for (size_t at = 0; at < format.size();) {
    const std::string_view next = format.substr(at, format.substr(at).starts_with("%:z") ? 3
                                                    : format[at] == '%'                  ? 2
                                                                                         : 1);
    at += next.size();
    if (next == "%f") {
      out += std::format("{:06}", FloorModulo(moment.integer, kMicrosPerSecond));
    } else if (next == "%z" || next == "%:z") {
      out += OffsetText(moment, next == "%z" ? "" : ":");
    } else if (next == "%Z") {
      for (const char c : moment.has_zone ? ZoneName(moment) : "") out.append(c == '%' ? 2 : 1, c);
    } else {
      out += next;
    }
    if (out.size() > kMaxLength) Raise("a format for strftime is longer than {} bytes", WithCommas(kMaxLength));
  }
  return out;
}

std::string DeltaRepr(int64_t micros) {
  Names parts;
  const auto add = [&](std::string_view name, int64_t count) {
    if (count != 0) parts.push_back(std::format("{}={}", name, count));
  };
  add("days", FloorDivide(micros, kMicrosPerDay));
  add("seconds", FloorModulo(micros, kMicrosPerDay) / kMicrosPerSecond);
  add("microseconds", FloorModulo(micros, kMicrosPerSecond));
  return std::format("datetime.timedelta({})", parts.empty() ? "0" : Join(parts));
}

std::string ZoneRepr(const Value& zoned, Arena& arena, bool ascii_only) {
  if (zoned.offset_seconds == 0 && zoned.text.empty()) return "datetime.timezone.utc";
  return std::format("datetime.timezone({}{})", DeltaRepr(zoned.offset_seconds * kMicrosPerSecond),
                     zoned.text.empty() ? "" : ", " + ReprOf(Str(zoned.text), arena, ascii_only));
}

}  // namespace

std::string IsoFormat(const Value& moment, std::string_view separator, std::string_view timespec) {
  if (moment.Is(Kind::kDate)) return FormatDate(DayOf(moment));
  constexpr auto kSpecs =
      std::to_array<std::string_view>({"hours", "minutes", "seconds", "milliseconds", "microseconds"});
  constexpr auto kSizes = std::to_array<size_t>({2, 5, 8, 12, 15});
  constexpr size_t kDateSize = 10;
  if (timespec == "auto") timespec = moment.integer % kMicrosPerSecond == 0 ? "seconds" : "microseconds";
  const size_t spec = std::ranges::find(kSpecs, timespec) - kSpecs.begin();
  if (spec == kSpecs.size()) RaiseAbout(timespec, "isoformat does not know this timespec");
  std::string text =
      FormatDateTime(moment.integer, 6).substr(0, kDateSize + 1 + kSizes.at(spec)) + OffsetText(moment, ":");
  return moment.Is(Kind::kTime) ? text.erase(0, kDateSize + 1) : text.replace(kDateSize, 1, separator);
}

std::string Strftime(const Value& moment, std::string_view format) {
  const int64_t day_of_times = NewYearsDay(1900) * kSecondsPerDay;
  const std::time_t seconds =
      FloorDivide(moment.integer, kMicrosPerSecond) + (moment.Is(Kind::kTime) ? day_of_times : 0);
  std::tm fields{};
  gmtime_r(&seconds, &fields);
  fields.tm_isdst = -1;
  fields.tm_zone = nullptr;
  // The mark in front tells an empty result from one that does not fit.
  const std::string pattern = ">" + WithOwnDirectives(moment, format);
  if (pattern.contains('\0')) Raise("a format for strftime cannot hold a zero byte");
  std::string out(256 + 16 * pattern.size(), '\0');
  const size_t size = std::strftime(out.data(), out.size(), pattern.c_str(), &fields);
  if (size == 0) RaiseAbout(format, "strftime cannot fill so wide a field");
  return out.substr(1, size - 1);
}

std::string ZoneName(const Value& zoned) {
  if (!zoned.text.empty()) return std::string(zoned.text);
  return zoned.offset_seconds == 0 ? "UTC" : "UTC" + OffsetText(zoned, ":");
}

std::string TemporalStr(const Value& value) {
  if (value.Is(Kind::kTimeZone)) return ZoneName(value);
  if (!value.Is(Kind::kTimeDelta)) return IsoFormat(value, " ");
  std::string clock = IsoFormat(Moment(Kind::kTime, FloorModulo(value.integer, kMicrosPerDay)));
  if (clock.starts_with('0')) clock.erase(0, 1);
  const int64_t days = DayOf(value);
  return days == 0 ? clock : std::format("{} day{}, {}", days, std::abs(days) == 1 ? "" : "s", clock);
}

std::string TemporalRepr(const Value& value, Arena& arena, bool ascii_only) {
  if (value.Is(Kind::kTimeDelta)) return DeltaRepr(value.integer);
  if (value.Is(Kind::kTimeZone)) return ZoneRepr(value, arena, ascii_only);
  const Civil civil = Civil::Of(value);
  const std::string date = std::format("{}, {}, {}", civil.year, civil.month, civil.day);
  if (value.Is(Kind::kDate)) return std::format("datetime.date({})", date);
  std::string clock = std::format("{}, {}", civil.hour, civil.minute);
  if (civil.second != 0 || civil.microsecond != 0) clock += std::format(", {}", civil.second);
  if (civil.microsecond != 0) clock += std::format(", {}", civil.microsecond);
  const std::string zone = value.has_zone ? ", tzinfo=" + ZoneRepr(value, arena, ascii_only) : "";
  const std::string_view fold = value.is_fold ? ", fold=1" : "";
  if (value.Is(Kind::kTime)) return std::format("datetime.time({}{}{})", clock, zone, fold);
  return std::format("datetime.datetime({}, {}{}{})", date, clock, fold, zone);
}

}  // namespace lakeload::python
