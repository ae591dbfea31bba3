#include "source/file/csv_verdict.h"

#include <algorithm>
#include <array>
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

using Tally = CsvEvidence::Tally;

bool FarOutnumber(int64_t many, int64_t few) {
  constexpr int64_t kFactor = 10;
  return many > kFactor * few;
}

bool HoldsNumberCodes(const CsvEvidence& seen) { return FarOutnumber(seen.number_codes.count, seen.amounts); }

bool HoldsDateCodes(const CsvEvidence& seen) {
  return FarOutnumber(seen.date_codes.count, seen.dates() - seen.date_codes.count);
}

// Whether other columns may go by what this one shows.
bool IsWitness(const CsvColumn& column) {
  return Holdings(column) != CsvValues::kOther &&
         (column.settled || (!HoldsNumberCodes(column.evidence) && !HoldsDateCodes(column.evidence)));
}

bool IsNamedLikeDate(const std::string& name) {
  static const Names words = {"date", "day", "time", "timestamp", "datetime", "on", "at", "datum"};
  return std::ranges::any_of(Split(Conform(name), '_'), [](const std::string& word) {
    return std::ranges::contains(words, word) || word.ends_with("date");
  });
}

constexpr std::array kShowings = {&CsvEvidence::with_point, &CsvEvidence::with_comma, &CsvEvidence::day_first,
                                  &CsvEvidence::month_first};

class CsvJudge {
 public:
  CsvJudge(const std::vector<CsvColumn>& columns, const CsvFile& file) : file_(file), asked_(file.options) {
    for (const CsvColumn& column : columns) {
      if (!IsWitness(column)) continue;
      all_.Merge(column.evidence);
      for (const auto shown : kShowings) {
        if ((column.evidence.*shown).count == (all_.*shown).count) (all_.*shown).column = column.name;
      }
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
    const CsvEvidence& seen = MarkEvidence(&own);
    if (seen.with_point) return !seen.with_comma || is_between_commas() ? std::optional('.') : std::nullopt;
    if (seen.with_comma && (!is_between_commas() || (column.settled && own.with_comma))) return ',';
    return std::nullopt;
  }

  // No country puts the month first between dots.
  std::optional<DateOrder> OrderOf(const CsvEvidence& own) const {
    if (asked_.date_order) return asked_.date_order;
    const CsvEvidence& seen = OrderEvidence(&own);
    if (seen.month_first) return seen.day_first ? std::nullopt : std::optional(DateOrder::kMonthFirst);
    return seen.day_first || own.has_dotted_dates ? std::optional(DateOrder::kDayFirst) : std::nullopt;
  }

  bool is_between_commas() const { return file_.header.delimiter == ','; }
  const CsvEvidence& MarkEvidence(const CsvEvidence* own) const {
    return own->with_point || own->with_comma ? *own : all_;
  }
  const CsvEvidence& OrderEvidence(const CsvEvidence* own) const {
    return own->day_first || own->month_first ? *own : all_;
  }

  static std::string Cite(const Tally& shown) {
    return std::format("\"{}\" on line {}{}", shown.first, shown.place,
                       shown.column.empty() ? "" : ", column " + shown.column);
  }

  void RefuseStray(CsvColumn& column, const Tally& open, std::string_view doubt, const Tally& shown) const {
    column.refusal = std::format("{} {}: the file has {} like it, and only {} to go by, {}{}", About(column, open),
                                 doubt, Counted(open.count, "value"), WithCommas(shown.count),
                                 shown.count > 1 ? "such as " : "", Cite(shown));
  }

  // Notes what an inferred mark rests on, and refuses one that rests on too little.
  void WeighMark(CsvColumn& column) const {
    const CsvEvidence& own = column.evidence;
    const std::optional<char> mark = column.notation.decimal_mark;
    if (!mark || asked_.decimal_mark) return;
    const Tally& shown = mark == ',' ? MarkEvidence(&own).with_comma : MarkEvidence(&own).with_point;
    column.basis = "going by " + Cite(shown);
    const auto refuse = [&](const Tally& open) {
      RefuseStray(column, open, Notation().Number(open.first).doubt, shown);
    };
    // It takes more to change the meaning of numbers that are good as they stand.
    const int64_t plain = mark == ',' ? own.point_or_thousands.count : 0;
    if (plain > 0 && (is_between_commas() || (own.with_comma && plain > shown.count))) {
      refuse(own.point_or_thousands);
    } else if (FarOutnumber(plain + own.either_mark.count, shown.count)) {
      refuse(plain > own.either_mark.count ? own.point_or_thousands : own.either_mark);
    }
  }

  void WeighOrder(CsvColumn& column) const {
    const CsvEvidence& own = column.evidence;
    if (!column.notation.date_order || asked_.date_order) return;
    const bool is_day_first = column.notation.date_order == DateOrder::kDayFirst;
    const Tally& shown = is_day_first ? OrderEvidence(&own).day_first : OrderEvidence(&own).month_first;
    column.basis = shown ? "going by " + Cite(shown) : "as dates with dots have the day first";
    if (FarOutnumber(own.either_order.count, shown.count) && (!is_day_first || !own.has_dotted_dates))
      RefuseStray(column, own.either_order, Notation().Date(own.either_order.first).doubt, shown);
  }

  std::string About(const CsvColumn& column, const CsvEvidence::Tally& values) const {
    return std::format("{}, column {}: \"{}\"", AtLine(file_.name, values.place), column.name, values.first);
  }

  void KeepAsText(CsvColumn& column, const CsvEvidence::Tally& values, std::string_view why) const {
    column.warning = std::format("{} makes the column a string, {}. If it is text, say so with --types {}=string",
                                 About(column, values), why, Conform(column.name));
  }

  void KeepCodes(CsvColumn& column, const Tally& codes, std::string_view values, std::string_view type) const {
    column.warning = std::format(
        "{0} makes the column a string, as it may be a code. For {1}, give --types {2}={3} or the like. If it is text, "
        "say so with --types {2}=string",
        About(column, codes), values, Conform(column.name), type);
  }

  // Empty if nothing speaks against reading a new column's local numbers.
  std::string ObjectionToNumbers(const CsvColumn& column) const {
    const CsvEvidence& own = column.evidence;
    const std::optional<char> mark = column.notation.decimal_mark;
    if (own.with_point && own.needs_comma) return "as it has both decimal points and decimal commas";
    if (asked_.decimal_mark) {
      return (mark == ',' ? own.with_point.count > 0 : own.needs_comma) ? "as it is no number under that --decimal-mark"
                                                                        : "";
    }
    if (column.is_mapped && own.local_numbers)
      return "as a stream map may expect its text. For numbers, give --decimal-mark";
    if (own.with_comma && all_.with_point)
      return "as other columns have decimal points. If it has decimal commas, give --decimal-mark comma";
    return "";
  }

  void JudgeNumbers(CsvColumn& column) const {
    const CsvEvidence& own = column.evidence;
    const std::optional<char> mark = column.notation.decimal_mark;
    const CsvEvidence::Tally& odd = own.local_numbers ? own.local_numbers
                                    : own.with_point  ? own.with_point
                                                      : own.point_or_thousands;
    if (!column.settled && own.may_be_serials && IsNamedLikeDate(column.name)) {
      column.warning = std::format(
          "{}, column {}: the values are loaded as numbers, but look like a spreadsheet's serial numbers of days. For "
          "dates, format the cells as dates and save the file again",
          file_.name, column.name);
    }
    column.doubts_points = !mark && (file_.header.delimiter == ';' || all_.with_comma);
    column.shows_amounts = own.amounts > 0 && !HoldsNumberCodes(own);
    if (!column.settled && HoldsNumberCodes(own)) return KeepCodes(column, own.number_codes, "numbers", "bigint");
    WeighMark(column);
    if (!own.local_numbers && (mark != ',' || !odd)) return;
    if (!column.settled) {
      if (const std::string why = ObjectionToNumbers(column); !why.empty()) {
        column.respelled = own.guess.is_text() ? CsvValues::kOther : CsvValues::kNumbers;
        return KeepAsText(column, odd, why);
      }
      column.respelled = CsvValues::kNumbers;
    }
    const Notation::Respelled example = column.notation.Number(odd.first);
    if (!asked_.decimal_mark && example.doubt.empty() && !example.has_two_meanings && !example.text.empty())
      column.remark = std::format("{} is read as {}", About(column, odd), example.text);
  }

  void JudgeDates(CsvColumn& column) const {
    const CsvEvidence& own = column.evidence;
    WeighOrder(column);
    if (!own.local_dates) return;
    if (!column.settled && HoldsDateCodes(own)) return KeepCodes(column, own.date_codes, "dates", "date");
    if (!column.settled && !asked_.date_order && column.is_mapped) {
      return KeepAsText(column, own.local_dates,
                        "as a stream map may expect its text. For dates, give --date-order dmy, mdy or ymd");
    }
    if (!column.settled) column.respelled = CsvValues::kDates;
    const Notation::Respelled example = column.notation.Date(own.local_dates.first);
    if (!asked_.date_order && example.doubt.empty() && !example.has_two_meanings && !example.text.empty())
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
