#include "source/file/csv_values.h"

#include <chrono>
#include <format>

#include "base/local_date.h"
#include "base/local_number.h"
#include "base/log.h"
#include "base/number_text.h"
#include "base/text.h"
#include "base/time_text.h"
#include "columnar/column_builder.h"

namespace lakeload {
namespace {

int ThisYear() {
  return static_cast<int>(
      std::chrono::year_month_day(std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now())).year());
}

// Fills a column of numbers, dates or booleans.
class CsvValueReader {
 public:
  CsvValueReader(CsvBlock& block, int32_t index, const CsvColumn& column, const arrow::Field& field, bool is_declared,
                 ColumnBuilder& builder, CsvNotes& notes)
      : block_(block),
        index_(index),
        column_(column),
        field_(field),
        builder_(builder),
        notes_(notes),
        minds_codes_(!is_declared && !column.shows_amounts),
        values_(ValuesOf(*field.type())),
        has_comma_(values_ == CsvValues::kNumbers && column.notation.decimal_mark == ','),
        minds_points_(values_ == CsvValues::kNumbers && !block.file().options.decimal_mark &&
                      (column.doubts_points || block.file().header.delimiter != ',')) {}

  void Append(std::string_view text, int64_t row) {
    if (has_comma_) [[unlikely]] {
      if (text.contains('.')) return AppendLocal(Trim(text), row, "is not a number with a decimal comma");
    } else if (minds_points_ &&
               PointMayPartThousands(IsDigit(text.front()) && IsDigit(text.back()) ? text : Trim(text))) [[unlikely]] {
      NotePoint(Trim(text), row);
    }
    if (values_ == CsvValues::kNumbers) {
      if (const std::optional<ShortNumber> number = ShortNumber::Parse(text); number && builder_.TryToAppend(*number))
        return;
    }
    if (const Misfit misfit = builder_.AppendText(text)) [[unlikely]]
      AppendLocal(Trim(text), row, misfit);
  }

 private:
  [[noreturn]] void RefuseDoubt(std::string_view text, int64_t row, std::string_view doubt) const {
    Fail(ErrorKind::kBadInput, "{}, column {}: \"{}\" {}{}", block_.AtRow(row), column_.name, Excerpt(text), doubt,
         column_.settled ? "" : std::format(", or keep the text with --types {}=string", field_.name()));
  }

  void NotePoint(std::string_view text, int64_t row) {
    if (!NumberText::Parse(text) || !LocalNumber::Parse(text, ',')) return;
    if (column_.doubts_points && arrow::is_integer(builder_.id()))
      RefuseDoubt(text, row, column_.notation.Number(text).doubt);
    NoteTwoMeanings(text, text, row);
    minds_points_ = false;
  }

  bool IsNoted(CsvCaution caution) const { return notes_.contains({index_, caution}); }

  void Note(CsvCaution caution, std::string_view text, std::string_view read, int64_t row, std::string_view rest) {
    notes_.try_emplace({index_, caution},
                       CsvNote{row, std::format("\"{}\" is read as {}, {}", Excerpt(text), read, rest)});
  }

  void NoteTwoMeanings(std::string_view text, std::string_view read, int64_t row) {
    if (IsNoted(CsvCaution::kTwoMeanings)) return;
    const bool is_date = values_ == CsvValues::kDates;
    std::string_view taken = is_date ? "--date-order mdy" : "--decimal-mark point";
    std::string_view other = is_date ? "--date-order dmy" : "--decimal-mark comma";
    if (is_date ? column_.notation.date_order == DateOrder::kDayFirst : has_comma_) std::swap(taken, other);
    Note(CsvCaution::kTwoMeanings, text, read, row,
         std::format("{}. If that is right, give {} to fix it for every file; if not, give {}",
                     column_.basis.empty() ? "though its point may part thousands" : column_.basis, taken, other));
  }

  void NoteCautions(std::string_view text, const Notation::Respelled& read, int64_t row) {
    constexpr int kYearsAhead = 10;
    const CsvOptions& asked = block_.file().options;
    if (read.has_two_meanings) {
      if (values_ == CsvValues::kDates ? !asked.date_order : !asked.decimal_mark) NoteTwoMeanings(text, read.text, row);
    }
    // What "1,200" means is a matter of the mark alone.
    const bool is_code = read.may_be_code && (!read.has_two_meanings || !IsDigit(text.back()));
    if (is_code && minds_codes_ && !IsNoted(CsvCaution::kCode)) {
      Note(CsvCaution::kCode, text, read.text, row,
           std::format("but may be a code. If the column holds numbers, say so by giving its type in --types {}=TYPE",
                       field_.name()));
    }
    if (read.may_start_with_day && !IsNoted(CsvCaution::kYearFirst)) {
      Note(CsvCaution::kYearFirst, text, read.text, row,
           "with the year first. If the day is first, give --date-order dmy");
    }
    if (read.has_short_year && !IsNoted(CsvCaution::kCentury) &&
        IntegerOf<int>(std::string_view(read.text).substr(0, 4)) > this_year_ + kYearsAhead) {
      Note(CsvCaution::kCentury, text, read.text, row,
           "more than ten years from now. If it is a century earlier, save years with four digits");
    }
  }

  // `misfit` is what is wrong with the text as it stands.
  void AppendLocal(std::string_view text, int64_t row, Misfit misfit) {
    if (text.empty()) return builder_.AppendNull();
    Notation::Respelled respelled;
    if (values_ == CsvValues::kNumbers && (has_comma_ || !NumberText::Parse(text))) {
      respelled = column_.notation.Number(text);
    } else if (values_ == CsvValues::kDates && !ParseDateTime(text)) {
      respelled = column_.notation.Date(text);
    }
    if (!respelled.doubt.empty()) RefuseDoubt(text, row, respelled.doubt);
    if (!respelled.text.empty()) misfit = builder_.AppendText(respelled.text);
    if (misfit == nullptr) return NoteCautions(text, respelled, row);
    block_.SetAside(row, std::format(", column {}: {}{}", column_.name, ExplainMisfit(text, misfit, field_),
                                     respelled.text.empty() ? Advice(text) : ""));
    builder_.AppendNull();
  }

  std::string_view Advice(std::string_view text) const {
    constexpr std::string_view kMayBeNull = ". If it stands for no value, name it in --null-values";
    const bool is_number = LocalNumber::Parse(text, '.') || LocalNumber::Parse(text, ',');
    if (values_ == CsvValues::kDates) {
      if (ParseDateTime(text)) return "";
      if (is_number) return ". A spreadsheet saves a date as a number unless its cell is formatted as a date";
      return LocalDate::Parse(text) ? ". --date-order says whether the day or the month is first" : kMayBeNull;
    }
    if (values_ != CsvValues::kNumbers || (!has_comma_ && NumberText::Parse(text))) return "";
    if (is_number) return ". --decimal-mark says whether the point or the comma starts the fraction";
    return IsNumberWithUnit(text) ? ". Save numbers without their unit" : kMayBeNull;
  }

  CsvBlock& block_;
  int32_t index_;
  const CsvColumn& column_;
  const arrow::Field& field_;
  ColumnBuilder& builder_;
  CsvNotes& notes_;
  bool minds_codes_;
  CsvValues values_;
  bool has_comma_;
  bool minds_points_;
  int this_year_ = ThisYear();
};

}  // namespace

ArrayPtr ConvertCsvColumn(CsvBlock& block, int32_t index, const CsvColumn& column, const Layout& layout,
                          std::string_view unchanged_marker, UnchangedCells& unchanged, CsvNotes& notes) {
  const arrow::Field& field = *layout.schema->field(index);
  ColumnBuilder builder(field.type(), TextRules::For(layout.roles[index]));
  CsvValueReader values(block, index, column, field, layout.roles[index].type_is_declared, builder, notes);
  const bool is_text = builder.id() == arrow::Type::STRING;
  bool has_empty_string = false;
  block.ForEachField(index, [&](std::string_view text, bool is_null, int64_t row) {
    if (text.empty()) {
      if (is_null || !is_text) return builder.AppendNull();
      has_empty_string = true;
    } else if (text == unchanged_marker) {
      unchanged.Mark(index, builder.length());
      return builder.AppendNull();
    }
    is_text ? builder.AppendString(text) : values.Append(text, row);
  });
  if (const CsvFile& file = block.file();
      has_empty_string && file.header.quotes_all && file.options.null_values.empty()) {
    Warn(R"({} quotes its fields, and each "" is loaded as an empty string. For NULL, give --null-values '""')",
         file.name);
  }
  return builder.Finish();
}

}  // namespace lakeload
