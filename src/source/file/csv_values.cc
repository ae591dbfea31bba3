#include "source/file/csv_values.h"

#include <format>

#include "base/local_date.h"
#include "base/local_number.h"
#include "base/log.h"
#include "base/number_text.h"
#include "base/time_text.h"
#include "columnar/column_builder.h"

namespace lakeload {
namespace {

// Fills a column of numbers, dates or booleans.
class CsvValueReader {
 public:
  CsvValueReader(CsvBlock& block, const CsvColumn& column, const arrow::Field& field, ColumnBuilder& builder)
      : block_(block),
        column_(column),
        field_(field),
        builder_(builder),
        values_(ValuesOf(*field.type())),
        has_comma_(values_ == CsvValues::kNumbers && column.notation.decimal_mark == ','),
        minds_points_(has_comma_ || (values_ == CsvValues::kNumbers && column.doubts_points)) {}

  void Append(std::string_view text, int64_t row) {
    if (minds_points_ && text.contains('.')) [[unlikely]] {
      if (has_comma_) return AppendLocal(Trim(text), row, "is not a number with a decimal comma");
      NotePoint(Trim(text), row);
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
    if (arrow::is_integer(builder_.id())) RefuseDoubt(text, row, column_.notation.Number(text).doubt);
    Warn(
        "{}, column {}: values of the form 1.234 are read with a decimal point. If it parts thousands, give "
        "--decimal-mark comma; if not, --decimal-mark point",
        block_.file().name, column_.name);
    minds_points_ = false;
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
    if (misfit == nullptr) return;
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
  const CsvColumn& column_;
  const arrow::Field& field_;
  ColumnBuilder& builder_;
  CsvValues values_;
  bool has_comma_;
  bool minds_points_;
};

}  // namespace

ArrayPtr ConvertCsvColumn(CsvBlock& block, int32_t index, const CsvColumn& column, const Layout& layout,
                          std::string_view unchanged_marker, UnchangedCells& unchanged) {
  const arrow::Field& field = *layout.schema->field(index);
  ColumnBuilder builder(field.type(), TextRules::For(layout.roles[index]));
  CsvValueReader values(block, column, field, builder);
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
