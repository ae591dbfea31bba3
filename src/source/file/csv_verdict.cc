#include "source/file/csv_verdict.h"

#include <algorithm>
#include <format>

#include "base/log.h"
#include "base/time_text.h"
#include "model/names.h"

namespace lakeload {
namespace {

// What a column holds, if all of its values agree or its type is settled.
CsvValues Holdings(const CsvColumn& column) {
  if (column.settled) return ValuesOf(*column.settled);
  const CsvEvidence& seen = column.evidence;
  if (seen.others || seen.with_units || (seen.numbers() > 0) == (seen.dates() > 0)) return CsvValues::kOther;
  return seen.numbers() > 0 ? CsvValues::kNumbers : CsvValues::kDates;
}

bool IsNamedLikeDate(const std::string& name) {
  static const Names words = {"date", "day", "time", "timestamp", "datetime", "on", "at", "datum"};
  return std::ranges::any_of(Split(Conform(name), '_'), [](const std::string& word) {
    return std::ranges::contains(words, word) || word.ends_with("date");
  });
}

class CsvJudge {
 public:
  CsvJudge(const std::vector<CsvColumn>& columns, const CsvFile& file) : file_(file), asked_(file.options) {
    for (const CsvColumn& column : columns) {
      if (Holdings(column) != CsvValues::kOther) all_.Merge(column.evidence);
    }
  }

  void Judge(CsvColumn& column) const {
    column.notation = {.decimal_mark = MarkOf(column),
                       .date_order = OrderOf(column.evidence),
                       .has_century = asked_.date_order.has_value()};
    switch (Holdings(column)) {
      case CsvValues::kNumbers:
        return JudgeNumbers(column);
      case CsvValues::kDates:
        return JudgeDates(column);
      case CsvValues::kOther:
        return WarnOfMix(column);
    }
  }

 private:
  // A column goes by its own values, and else by the file's. Between commas, "1,5" may as well be a list.
  std::optional<char> MarkOf(const CsvColumn& column) const {
    if (asked_.decimal_mark) return asked_.decimal_mark;
    const CsvEvidence& own = column.evidence;
    const CsvEvidence& seen = own.shows_point || own.shows_comma ? own : all_;
    const bool is_between_commas = file_.header.delimiter == ',';
    if (seen.shows_point) return !seen.shows_comma || is_between_commas ? std::optional('.') : std::nullopt;
    if (seen.shows_comma && (!is_between_commas || (column.settled && own.shows_comma))) return ',';
    return std::nullopt;
  }

  // No country puts the month first between dots.
  std::optional<DateOrder> OrderOf(const CsvEvidence& own) const {
    if (asked_.date_order) return asked_.date_order;
    const CsvEvidence& seen = own.shows_day_first || own.shows_month_first ? own : all_;
    if (seen.shows_month_first) return seen.shows_day_first ? std::nullopt : std::optional(DateOrder::kMonthFirst);
    return seen.shows_day_first || own.has_dotted_dates ? std::optional(DateOrder::kDayFirst) : std::nullopt;
  }

  std::string About(const CsvColumn& column, const CsvEvidence::Tally& values) const {
    return std::format("{}, column {}: \"{}\"", AtLine(file_.name, values.place), column.name, values.first);
  }

  void KeepAsText(CsvColumn& column, const CsvEvidence::Tally& values, std::string_view why) const {
    column.warning = std::format("{} makes the column a string, {}. If it is text, say so with --types {}=string",
                                 About(column, values), why, Conform(column.name));
  }

  // Empty if nothing speaks against reading a new column's local numbers.
  std::string ObjectionToNumbers(const CsvColumn& column) const {
    const CsvEvidence& own = column.evidence;
    const std::optional<char> mark = column.notation.decimal_mark;
    if (own.shows_point && own.needs_comma) return "as it has both decimal points and decimal commas";
    if (asked_.decimal_mark) {
      return (mark == ',' ? own.shows_point : own.needs_comma) ? "as it is no number under that --decimal-mark" : "";
    }
    if (column.is_mapped && own.local_numbers)
      return "as a stream map may expect its text. For numbers, give --decimal-mark";
    if (own.shows_comma && all_.shows_point)
      return "as other columns have decimal points. If it has decimal commas, give --decimal-mark comma";
    const bool has_fractions = own.shows_point || own.shows_comma;
    if (own.may_be_codes && !has_fractions && mark != ',')
      return "as it may be a code. For numbers, give --decimal-mark point or comma";
    return "";
  }

  void JudgeNumbers(CsvColumn& column) const {
    const CsvEvidence& own = column.evidence;
    const std::optional<char> mark = column.notation.decimal_mark;
    const CsvEvidence::Tally& odd = own.local_numbers ? own.local_numbers
                                    : own.shows_point ? own.with_point
                                                      : own.point_or_thousands;
    if (!column.settled && own.may_be_serials && IsNamedLikeDate(column.name)) {
      column.warning = std::format(
          "{}, column {}: the values are loaded as numbers, but look like a spreadsheet's serial numbers of days. For "
          "dates, format the cells as dates and save the file again",
          file_.name, column.name);
    }
    column.doubts_points = !mark && (file_.header.delimiter == ';' || all_.shows_comma);
    if (!own.local_numbers && (mark != ',' || !odd)) return;
    if (!column.settled) {
      if (const std::string why = ObjectionToNumbers(column); !why.empty()) {
        column.respelled = own.guess.is_text() ? CsvValues::kOther : CsvValues::kNumbers;
        return KeepAsText(column, odd, why);
      }
      column.respelled = CsvValues::kNumbers;
    }
    const Notation::Respelled example = column.notation.Number(odd.first);
    if (!asked_.decimal_mark && example.doubt.empty() && !example.text.empty())
      column.remark = std::format("{} is read as {}", About(column, odd), example.text);
  }

  void JudgeDates(CsvColumn& column) const {
    const CsvEvidence& own = column.evidence;
    if (!own.local_dates) return;
    if (!column.settled && !asked_.date_order && (column.is_mapped || own.may_be_codes)) {
      return KeepAsText(column, own.local_dates,
                        std::format("as {}. For dates, give --date-order dmy, mdy or ymd",
                                    column.is_mapped ? "a stream map may expect its text" : "it may be a code"));
    }
    if (!column.settled) column.respelled = CsvValues::kDates;
    const Notation::Respelled example = column.notation.Date(own.local_dates.first);
    if (!asked_.date_order && example.doubt.empty() && !example.text.empty())
      column.remark = std::format("{} is read as {}", About(column, own.local_dates), example.text);
  }

  void WarnOfMix(CsvColumn& column) const {
    const CsvEvidence& own = column.evidence;
    const std::optional<ParsedTime> time = ParseDateTime(own.others.first);
    if (!column.settled && time && time->finer_than_micros)
      return KeepAsText(column, own.others, "as Delta stores microseconds at most. For times, save six places");
    const int64_t numbers = own.numbers() + own.with_units.count;
    if (column.settled || own.is_given_up || std::max(numbers, own.dates()) <= own.others.count) return;
    if (!own.others) {
      if (own.with_units) {
        KeepAsText(column, own.with_units, "as a number cannot keep a unit. For numbers, save them without it");
      } else if (numbers > 0 && own.dates() > 0) {
        column.warning = std::format("{}, column {}: it has both numbers and dates, which makes it a string",
                                     file_.name, column.name);
      }
      return;
    }
    KeepAsText(column, own.others,
               std::format("though most of its values are {}. Correct the value, name it in --null-values, or leave "
                           "out a title or a totals row with --skip-lines or --skip-last-lines",
                           numbers > own.dates() ? "numbers" : "dates"));
  }

  const CsvFile& file_;
  const CsvOptions& asked_;
  CsvEvidence all_;
};

}  // namespace

CsvValues ValuesOf(const arrow::DataType& type) {
  if (arrow::is_numeric(type.id()) || arrow::is_decimal(type.id())) return CsvValues::kNumbers;
  const bool is_date = type.id() == arrow::Type::DATE32 || type.id() == arrow::Type::TIMESTAMP;
  return is_date ? CsvValues::kDates : CsvValues::kOther;
}

std::string CsvColumn::Plain(std::string_view text) const {
  if (respelled == CsvValues::kNumbers) return notation.Number(text).text;
  if (ParseDateTime(text)) return std::string(text);
  // A date that breaks the order does not make the column a string. It is refused when it is read.
  const std::string date = notation.Date(text).text;
  return date.empty() ? Notation().Date(text).text : date;
}

void WarnOfColumn(const CsvColumn& column, const std::string& file_name) {
  if (!column.warning.empty()) return Warn("{}", column.warning);
  const CsvValues values = Holdings(column);
  if (column.settled || values == CsvValues::kOther || column.evidence.guess.Result()->id() != arrow::Type::STRING)
    return;
  Warn("{}, column {}: {}, which makes it a string. To choose its type, give --types {}=TYPE", file_name, column.name,
       values == CsvValues::kDates ? "some of its values have an offset from UTC and some have none"
                                   : "no numeric type holds all of its values exactly",
       Conform(column.name));
}

void JudgeColumns(std::vector<CsvColumn>& columns, const CsvFile& file) {
  const CsvJudge judge(columns, file);
  for (CsvColumn& column : columns) judge.Judge(column);
}

}  // namespace lakeload
