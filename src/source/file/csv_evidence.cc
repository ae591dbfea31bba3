#include "source/file/csv_evidence.h"

#include <array>

#include "base/local_date.h"
#include "base/local_number.h"
#include "base/number_text.h"
#include "base/text.h"
#include "base/time_text.h"

namespace lakeload {
namespace {

constexpr std::array kTallies = {
    &CsvEvidence::local_numbers, &CsvEvidence::local_dates, &CsvEvidence::with_units,         &CsvEvidence::others,
    &CsvEvidence::number_codes,  &CsvEvidence::date_codes,  &CsvEvidence::point_or_thousands, &CsvEvidence::either_mark,
    &CsvEvidence::either_order,  &CsvEvidence::with_point,  &CsvEvidence::with_comma,         &CsvEvidence::day_first,
    &CsvEvidence::month_first};

}  // namespace

void CsvEvidence::Tally::SetFirst(std::string_view text, int64_t row) {
  first = Excerpt(text);
  place = row;
}

// Those of the years 1982 to 2064.
bool CsvEvidence::IsDaySerial(std::string_view text) {
  return text[0] >= '3' && text[0] <= '5' && text.substr(0, text.find_first_of(".,")).size() == 5;
}

bool CsvEvidence::SeeLocalNumber(std::string_view text, int64_t row) {
  const std::optional<LocalNumber> point = LocalNumber::Parse(text, '.');
  const std::optional<LocalNumber> comma = LocalNumber::Parse(text, ',');
  if (!point && !comma) return false;
  const LocalNumber& number = point ? *point : *comma;
  if (HasLeadingZero(number.plain)) return false;
  if (number.may_be_code || (comma && comma->may_be_code)) number_codes.Add(text, row);
  if (point && comma) {
    if (point->plain != comma->plain) either_mark.Add(text, row);
  } else if (Fits(number.plain)) {
    if (point || number.has_fraction) (point ? with_point : with_comma).Add(text, row);
    if (number.has_fraction) ++amounts;
    needs_comma |= !point;
  }
  return true;
}

bool CsvEvidence::SeeLocalDate(std::string_view text, int64_t row) {
  const std::optional<LocalDate> date = LocalDate::Parse(text);
  if (!date) return false;
  if (date->may_be_code) date_codes.Add(text, row);
  if (date->has_short_year || date->day_first == date->month_first) return true;
  if (date->month_first.empty()) {
    if (Fits(date->day_first)) day_first.Add(text, row);
  } else if (date->day_first.empty()) {
    if (Fits(date->month_first)) month_first.Add(text, row);
  } else {
    either_order.Add(text, row);
    has_dotted_dates |= date->has_dots;
  }
  return true;
}

void CsvEvidence::SeeOther(std::string_view text, int64_t row) {
  // Enough for a few rows of notes or gaps ahead of the first number.
  constexpr int64_t kPatience = 8;
  constexpr size_t kLongestNumber = 100;
  if (is_given_up) return;
  const bool is_short = text.size() <= kLongestNumber;
  if (NumberText::Parse(text)) {
    // Such as "007", "+4930123456" and "12E3": codes, which no one takes for a fault.
    is_given_up = true;
    others.Add(text, row);
  } else if (is_short && SeeLocalNumber(text, row)) {
    local_numbers.Add(text, row);
  } else if (!ParseDateTime(text) && SeeLocalDate(text, row)) {
    local_dates.Add(text, row);
  } else if (is_short && IsNumberWithUnit(text)) {
    with_units.Add(text, row);
  } else {
    others.Add(text, row);
    is_given_up = others.count > kPatience + numbers() + dates() + with_units.count;
  }
}

void CsvEvidence::Merge(const CsvEvidence& later, const std::function<int64_t(int64_t row)>& line_of) {
  guess.Merge(later.guess);
  plain_numbers += later.plain_numbers;
  plain_dates += later.plain_dates;
  amounts += later.amounts;
  for (const auto member : kTallies) {
    Tally& tally = this->*member;
    const Tally& more = later.*member;
    if (!tally && more) tally = {.first = more.first, .place = line_of ? line_of(more.place) : more.place};
    tally.count += more.count;
  }
  for (const auto flag : {&CsvEvidence::is_given_up, &CsvEvidence::has_dotted_dates, &CsvEvidence::needs_comma})
    this->*flag |= later.*flag;
  may_be_serials &= later.may_be_serials;
}

}  // namespace lakeload
