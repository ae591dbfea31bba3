#include "source/file/csv_notation.h"

#include <format>

#include "base/local_date.h"
#include "base/local_number.h"

namespace lakeload {

Notation::Respelled Notation::Number(std::string_view text) const {
  const std::optional<LocalNumber> number = LocalNumber::Parse(text, decimal_mark.value_or('.'));
  const std::optional<LocalNumber> other = LocalNumber::Parse(text, decimal_mark == ',' ? '.' : ',');
  if (!number) {
    if (decimal_mark || !other || !other->has_fraction) return {};
    return {.text = other->plain,
            .doubt = std::format("may be {}, with a decimal comma. If so, give --decimal-mark comma", other->plain)};
  }
  Respelled read{.text = number->plain,
                 .has_two_meanings = other && other->plain != number->plain,
                 .may_be_code = number->may_be_code};
  if (read.has_two_meanings && !decimal_mark) {
    read.doubt = std::format("is {} with --decimal-mark point, and {} with --decimal-mark comma. Give one",
                             number->plain, other->plain);
  }
  return read;
}

Notation::Respelled Notation::Date(std::string_view text) const {
  const std::optional<LocalDate> date = LocalDate::Parse(text);
  if (!date) return {};
  const std::string& some = !date->day_first.empty()     ? date->day_first
                            : !date->month_first.empty() ? date->month_first
                                                         : date->year_first;
  if (date->has_short_year && !has_century) {
    return {
        .text = some,
        .doubt = "has a year of two digits. Give --date-order dmy, mdy or ymd, and it is read as one of 1969 to 2068"};
  }
  if (date_order) {
    const bool has_other = !date->day_first.empty() && date->day_first != date->year_first;
    return {.text = date_order == DateOrder::kDayFirst     ? date->day_first
                    : date_order == DateOrder::kMonthFirst ? date->month_first
                                                           : date->year_first,
            .has_two_meanings =
                !date->day_first.empty() && !date->month_first.empty() && date->day_first != date->month_first,
            .has_short_year = date->has_short_year,
            .may_start_with_day = date_order == DateOrder::kYearFirst && date->has_month_name && has_other};
  }
  if (date->month_first.empty() || date->month_first == some) return {.text = some};
  return {.text = some,
          .doubt = std::format("is {} with --date-order dmy, and {} with --date-order mdy. Give one",
                               some.substr(0, 10), date->month_first.substr(0, 10))};
}

}  // namespace lakeload
