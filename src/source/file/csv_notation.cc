#include "source/file/csv_notation.h"

#include <format>

#include "base/local_date.h"
#include "base/local_number.h"

namespace lakeload {

Notation::Respelled Notation::Number(std::string_view text) const {
  const std::optional<LocalNumber> number = LocalNumber::Parse(text, decimal_mark.value_or('.'));
  const std::optional<LocalNumber> with_comma = decimal_mark ? std::nullopt : LocalNumber::Parse(text, ',');
  if (!with_comma) return {.text = number ? number->plain : ""};
  if (!number && !with_comma->has_fraction) return {};
  if (!number) {
    return {with_comma->plain,
            std::format("may be {}, with a decimal comma. If so, give --decimal-mark comma", with_comma->plain)};
  }
  if (number->plain == with_comma->plain) return {.text = number->plain};
  return {number->plain, std::format("is {} with --decimal-mark point, and {} with --decimal-mark comma. Give one",
                                     number->plain, with_comma->plain)};
}

Notation::Respelled Notation::Date(std::string_view text) const {
  const std::optional<LocalDate> date = LocalDate::Parse(text);
  if (!date) return {};
  const std::string& some = !date->day_first.empty()     ? date->day_first
                            : !date->month_first.empty() ? date->month_first
                                                         : date->year_first;
  if (date->has_short_year && !has_century) {
    return {some, "has a year of two digits. Give --date-order dmy, mdy or ymd, and it is read as one of 1969 to 2068"};
  }
  if (date_order) {
    return {.text = date_order == DateOrder::kDayFirst     ? date->day_first
                    : date_order == DateOrder::kMonthFirst ? date->month_first
                                                           : date->year_first};
  }
  if (date->month_first.empty() || date->month_first == some) return {.text = some};
  return {some, std::format("is {} with --date-order dmy, and {} with --date-order mdy. Give one", some.substr(0, 10),
                            date->month_first.substr(0, 10))};
}

}  // namespace lakeload
