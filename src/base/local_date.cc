#include "base/local_date.h"

#include <algorithm>
#include <array>
#include <format>

#include "base/number_text.h"
#include "base/text.h"
#include "base/time_text.h"

namespace lakeload {
namespace {

constexpr size_t kLongestLocalDate = 64;

struct DatePart {
  int value = 0;
  size_t digits = 0;  // None for a month's name.

  bool is_name() const { return digits == 0; }
};

std::string_view TakeRun(std::string_view& text, const auto& belongs) {
  const std::string_view run(text.begin(), std::ranges::find_if_not(text, belongs));
  text.remove_prefix(run.size());
  return run;
}

std::optional<DatePart> TakeDatePart(std::string_view& text) {
  static constexpr std::array<std::string_view, 12> kMonths = {"january",   "february", "march",    "april",
                                                               "may",       "june",     "july",     "august",
                                                               "september", "october",  "november", "december"};
  if (const std::string_view digits = TakeRun(text, IsDigit); !digits.empty()) {
    if (digits.size() == 3 || digits.size() > 4) return std::nullopt;
    return DatePart{*IntegerOf<int>(digits), digits.size()};
  }
  const std::string_view word = TakeRun(text, IsAsciiLetter);
  for (int month = 0; word.size() >= 3 && month < 12; ++month) {
    if (EqualsIgnoringCase(kMonths[month].substr(0, word.size()), word)) return DatePart{.value = month + 1};
  }
  return std::nullopt;
}

// What follows the date in ISO 8601, such as "T21:15" for " 9:15 PM". It has yet to be checked.
std::optional<std::string> IsoClock(std::string_view text) {
  if (text.empty()) return "";
  if (TakeRun(text, [](char c) { return c == ' ' || c == ',' || c == 'T'; }).empty()) return std::nullopt;
  std::optional<int> hour = IntegerOf<int>(TakeRun(text, IsDigit));
  if (!hour || !text.starts_with(':')) return std::nullopt;
  const std::string_view minutes = TakeRun(text, [](char c) { return IsDigit(c) || c == ':' || c == '.' || c == ','; });
  constexpr std::string_view kNarrowSpace = "\u202F";
  const std::string_view rest = text.starts_with(kNarrowSpace) ? text.substr(kNarrowSpace.size()) : Trim(text);
  if (const std::string half = Lower(rest.substr(0, 2)); half == "am" || half == "pm") {
    if (*hour < 1 || *hour > 12) return std::nullopt;
    hour = *hour % 12 + (half == "pm" ? 12 : 0);
    text = rest.substr(2);
  }
  return std::format("T{:02}{}{}", *hour, minutes, text);
}

std::string IsoDate(DatePart year, DatePart month, DatePart day, std::string_view clock) {
  if (year.digits < 2 || month.digits > 2 || day.digits > 2 || day.is_name()) return "";
  const int century = year.digits == 4 ? 0 : year.value < 69 ? 2000 : 1900;
  std::string iso = std::format("{:04}-{:02}-{:02}{}", century + year.value, month.value, day.value, clock);
  if (!ParseDateTime(iso)) iso.clear();
  return iso;
}

}  // namespace

std::optional<LocalDate> LocalDate::Parse(std::string_view text) {
  if (text.size() > kLongestLocalDate) return std::nullopt;
  std::array<DatePart, 3> parts;
  std::array<std::string_view, 2> separators;
  for (size_t index = 0; index < parts.size(); ++index) {
    const std::optional<DatePart> part = TakeDatePart(text);
    if (!part) return std::nullopt;
    parts[index] = *part;
    if (index < separators.size())
      separators[index] = TakeRun(text, [](char c) { return std::string_view("/-., ").contains(c); });
  }
  const std::optional<std::string> clock = IsoClock(text);
  if (!clock) return std::nullopt;

  const auto [first, second, third] = parts;
  const bool has_name = first.is_name() || second.is_name();
  LocalDate date{.has_short_year = first.digits < 4 && third.digits < 4,
                 .has_dots = separators[0] == ".",
                 .has_month_name = has_name};
  if (!has_name) {
    if (separators[0] != separators[1] || (separators[0] != "/" && separators[0] != "-" && !date.has_dots))
      return std::nullopt;
    // "1.2.10" and "2026.1.5" are versions.
    const bool is_padded = std::ranges::all_of(parts, [](DatePart part) { return part.digits > 1; });
    if (date.has_dots && third.digits < 4 && !is_padded) return std::nullopt;
    date.may_be_code =
        clock->empty() && (date.has_dots ? third.digits < 4 : date.has_short_year && separators[0] == "-");
  }
  if (first.digits == 4) {
    date.day_first = date.month_first = date.year_first = IsoDate(first, second, third, *clock);
  } else if (has_name) {
    date.day_first = date.month_first =
        first.is_name() ? IsoDate(third, first, second, *clock) : IsoDate(third, second, first, *clock);
    date.year_first = date.has_short_year && !first.is_name() ? IsoDate(first, second, third, *clock) : date.day_first;
  } else {
    date.day_first = IsoDate(third, second, first, *clock);
    date.month_first = IsoDate(third, first, second, *clock);
    date.year_first = IsoDate(first, second, third, *clock);
  }
  if (date.day_first.empty() && date.month_first.empty() && date.year_first.empty()) return std::nullopt;
  return date;
}

}  // namespace lakeload
