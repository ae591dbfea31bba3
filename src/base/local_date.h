#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace lakeload {

// A date as people and spreadsheets write it, with or without a time: "31/01/2026", "1/31/26 9:15 PM", "31.01.2026",
// "2026/01/31", "31-Jan-2026" or "January 31, 2026".
struct LocalDate {
  // What it is in ISO 8601 under each order of its parts. Empty where it is no date under that order. A month's name or
  // a leading year of four digits makes all three the same.
  std::string day_first;
  std::string month_first;
  std::string year_first;
  bool has_short_year = false;  // Read as 1969 to 2068, as POSIX has it.
  bool has_dots = false;
  bool has_month_name = false;
  bool may_be_code = false;  // As "10-11-12", "10.11.12" and "2024.10.15" may.

  // Nothing unless it is a date under some order.
  static std::optional<LocalDate> Parse(std::string_view text);
};

}  // namespace lakeload
