#include "expression/time_parsing.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "expression/calendar.h"
#include "expression/unicode.h"

namespace lakeload::python {
namespace {

struct NumberDirective {
  char letter;
  size_t min_digits;
  size_t max_digits;
  int least;
  int most;
};

constexpr auto kNumberDirectives = std::to_array<NumberDirective>({{'Y', 4, 4, 0, 9999},
                                                                   {'G', 4, 4, 0, 9999},
                                                                   {'y', 2, 2, 0, 99},
                                                                   {'m', 1, 2, 1, 12},
                                                                   {'d', 1, 2, 1, 31},
                                                                   {'H', 1, 2, 0, 23},
                                                                   {'I', 1, 2, 1, 12},
                                                                   {'M', 1, 2, 0, 59},
                                                                   {'S', 1, 2, 0, 61},
                                                                   {'f', 1, 6, 0, 999'999},
                                                                   {'j', 1, 3, 1, 366},
                                                                   {'U', 1, 2, 0, 53},
                                                                   {'W', 1, 2, 0, 53},
                                                                   {'V', 1, 2, 1, 53},
                                                                   {'w', 1, 1, 0, 6},
                                                                   {'u', 1, 1, 1, 7}});

constexpr auto kMonthNames =
    std::to_array<std::string_view>({"january", "february", "march", "april", "may", "june", "july", "august",
                                     "september", "october", "november", "december"});
constexpr auto kDayNames =
    std::to_array<std::string_view>({"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"});
constexpr auto kHalfDayNames = std::to_array<std::string_view>({"am", "pm"});
constexpr auto kZoneNames = std::to_array<std::string_view>({"utc", "gmt"});

// What one directive matched, and its number, its place in a list of names, or its offset in seconds.
struct Reading {
  char letter;
  std::string_view text;
  int64_t number;
};

// With the directives that stand for several written out. None may repeat, which bounds the search for a match.
std::string ExpandedFormat(std::string_view format) {
  constexpr std::string_view kCompound = "cxXTR";
  constexpr auto kParts =
      std::to_array<std::string_view>({"%a %b %d %H:%M:%S %Y", "%m/%d/%y", "%H:%M:%S", "%H:%M:%S", "%H:%M"});
  std::string expanded(format);
  std::string unused = "YGymdHIMSfjUWVwuaAbBpzZ";
  for (size_t at = expanded.find('%'); at != std::string::npos; at = expanded.find('%', at + 2)) {
    if (const size_t compound = kCompound.find(expanded[at + 1]); compound != std::string_view::npos)
      expanded.replace(at, 2, kParts.at(compound));
    if (expanded[at + 1] != '%' && std::erase(unused, expanded[at + 1]) == 0)
      RaiseAbout(format, "the format for strptime has a directive that is unknown or repeated");
  }
  return expanded;
}

void AddOffsets(std::string_view text, std::vector<Reading>& readings) {
  if (text.starts_with('Z')) readings.push_back({'z', text.substr(0, 1), 0});
  if (!text.starts_with('+') && !text.starts_with('-')) return;
  const bool has_colons = text.size() > 3 && text[3] == ':';
  size_t size = 1;
  int64_t seconds = 0;
  for (const int64_t unit : {3600, 60, 1}) {
    if (unit != 3600 && has_colons && !text.substr(size++).starts_with(':')) return;
    const std::optional<uint8_t> count =
        text.size() >= size + 2 ? IntegerOf<uint8_t>(text.substr(size, 2)) : std::nullopt;
    if (!count || *count > 59) return;
    size += 2;
    seconds += *count * unit;
    if (unit != 3600)
      readings.insert(readings.begin(), {'z', text.substr(0, size), text[0] == '-' ? -seconds : seconds});
  }
}

// The ways that a directive can match the start of `text`, the longest first.
std::vector<Reading> ReadingsOf(char letter, std::string_view text) {
  std::vector<Reading> readings;
  const auto add_names = [&](std::span<const std::string_view> names, size_t max_size) {
    for (size_t at = 0; at < names.size(); ++at) {
      const std::string_view name = names[at].substr(0, max_size);
      if (EqualsIgnoringCase(text.substr(0, name.size()), name))
        readings.push_back({letter, text.substr(0, name.size()), static_cast<int64_t>(at)});
    }
  };
  if (letter == 'a' || letter == 'A') add_names(kDayNames, letter == 'a' ? 3 : SIZE_MAX);
  if (letter == 'b' || letter == 'B') add_names(kMonthNames, letter == 'b' ? 3 : SIZE_MAX);
  if (letter == 'p' || letter == 'Z') add_names(letter == 'p' ? kHalfDayNames : kZoneNames, SIZE_MAX);
  if (letter == 'z') AddOffsets(text, readings);
  const auto* const directive = std::ranges::find(kNumberDirectives, letter, &NumberDirective::letter);
  if (directive == kNumberDirectives.end()) return readings;
  for (size_t size = std::min(directive->max_digits, text.size()); size >= directive->min_digits; --size) {
    const size_t padding = (letter == 'd' || letter == 'I') && text[0] == ' ' ? 1 : 0;
    const int64_t number = IntegerOf<uint32_t>(text.substr(padding, size - padding)).value_or(UINT32_MAX);
    if (number >= directive->least && number <= directive->most)
      readings.push_back({letter, text.substr(0, size), number});
  }
  return readings;
}

// Finds the first way that the whole format matches, and returns the text left over.
std::optional<std::string_view> Match(std::string_view text, std::string_view format, std::vector<Reading>& found) {
  while (!format.empty() && (!format.starts_with('%') || format.starts_with("%%"))) {
    if (text.empty()) return std::nullopt;
    const Character wanted = FirstCharacter(format);
    if (IsSpace(wanted.code) && IsSpace(FirstCharacter(text).code)) {
      format = StripSpace(format, true, false);
      text = StripSpace(text, true, false);
    } else {
      if (!EqualsIgnoringCase(FirstCharacter(text).text, wanted.text)) return std::nullopt;
      format.remove_prefix(wanted.code == '%' ? 2 : wanted.text.size());
      text.remove_prefix(wanted.text.size());
    }
  }
  if (format.empty()) return text;
  for (const Reading& reading : ReadingsOf(format[1], text)) {
    found.push_back(reading);
    if (const std::optional<std::string_view> rest = Match(text.substr(reading.text.size()), format.substr(2), found))
      return rest;
    found.pop_back();
  }
  return std::nullopt;
}

// The last reading of any of these directives, which is the one that counts.
const Reading* LastOf(const std::vector<Reading>& found, std::string_view letters) {
  const auto last = std::find_if(found.rbegin(), found.rend(),
                                 [&](const Reading& reading) { return letters.contains(reading.letter); });
  return last == found.rend() ? nullptr : &*last;
}

// The day that a week and a weekday, or a day of the year, give in place of a month and a day.
std::optional<int64_t> CountedDay(const std::vector<Reading>& found, int64_t year) {
  const Reading* const named = LastOf(found, "aAwu");
  const int64_t weekday = named == nullptr ? 0 : named->letter > 'a' ? (named->number + 6) % 7 : named->number;
  const Reading* const iso_year = LastOf(found, "G");
  const Reading* const iso_week = LastOf(found, "V");
  if (iso_year != nullptr || iso_week != nullptr) {
    if (iso_year == nullptr || iso_week == nullptr || named == nullptr || LastOf(found, "jUW") != nullptr)
      Raise("strptime needs %G, %V and a weekday together, without %j, %U or %W");
    const int64_t day = StartOfIsoYear(iso_year->number) + 7 * (iso_week->number - 1) + weekday;
    if (day >= StartOfIsoYear(iso_year->number + 1)) Raise("the year has no such week");
    return day;
  }
  const int64_t first = NewYearsDay(year);
  if (const Reading* const day = LastOf(found, "j")) return first + day->number - 1;
  const Reading* const week = LastOf(found, "UW");
  if (week == nullptr || named == nullptr) return std::nullopt;
  const int64_t shift = week->letter == 'U' ? 1 : 0;
  const int64_t into_week = (WeekdayOf(first) + shift) % 7;
  const int64_t start = week->number == 0 ? first - into_week : first + (7 - into_week) % 7 + 7 * (week->number - 1);
  return start + (weekday + shift) % 7;
}

Value MomentFrom(const std::vector<Reading>& found) {
  Civil civil{.year = 1900};
  const Reading* const half = LastOf(found, "p");
  for (const auto& [letter, text, number] : found) {
    if (letter == 'Y') civil.year = number;
    if (letter == 'y') civil.year = number + (number <= 68 ? 2000 : 1900);
    if (letter == 'm') civil.month = number;
    if (letter == 'b' || letter == 'B') civil.month = number + 1;
    if (letter == 'd') civil.day = number;
    if (letter == 'H') civil.hour = number;
    if (letter == 'I') civil.hour = number % 12 + (half != nullptr ? 12 * half->number : 0);
    if (letter == 'M') civil.minute = number;
    if (letter == 'S') civil.second = number;
    if (letter == 'f') civil.microsecond = IntegerOf<int64_t>(std::string(text).append(6 - text.size(), '0')).value();
  }
  int64_t micros = civil.Micros();
  if (const std::optional<int64_t> day = CountedDay(found, civil.year))
    micros = *day * kMicrosPerDay + FloorModulo(micros, kMicrosPerDay);
  const Reading* const offset = LastOf(found, "z");
  const Reading* const name = LastOf(found, "Z");
  return Moment(
      Kind::kDateTime, micros,
      offset == nullptr ? None() : TimeZone(offset->number * kMicrosPerSecond, name != nullptr ? name->text : ""));
}

}  // namespace

Value FromIsoFormat(Kind kind, std::string_view text) {
  const std::string day_for_time = text.starts_with('T') ? "2000-01-01" : "2000-01-01T";
  const std::optional<ParsedTime> parsed =
      kind == Kind::kTime ? ParseDateTime(day_for_time + std::string(text)) : ParseDateTime(text);
  if (!parsed || (kind == Kind::kDate && parsed->has_clock))
    RaiseAbout(text, std::format("fromisoformat got a string that is not {} in ISO 8601", Described({.kind = kind})));
  return Moment(kind, parsed->micros + parsed->offset_micros,
                parsed->has_zone ? TimeZone(parsed->offset_micros) : None());
}

Value Strptime(std::string_view text, std::string_view format) {
  std::vector<Reading> found;
  const std::optional<std::string_view> rest = Match(text, ExpandedFormat(format), found);
  if (!rest || !rest->empty()) RaiseAbout(text, "strptime got a string that does not fit its format");
  return MomentFrom(found);
}

}  // namespace lakeload::python
