#include "source/file/csv_block.h"

#include <algorithm>
#include <limits>
#include <ranges>
#include <utility>

#include <simdjson.h>

#include "source/file/csv_quotes.h"
#include "source/text/bad_lines.h"

namespace lakeload {

CsvBlock::CsvBlock(TextChunk chunk, const CsvFile& file) : chunk_(std::move(chunk)), file_(&file) {
  CheckCsvQuotes(chunk_, file.header.delimiter, file.name);
  Parse();
  left_out_.resize(fields_->num_rows());
  if (chunk_.is_first && !left_out_.empty()) LeaveOut(0);
  if (!simdjson::validate_utf8(chunk_.text)) {
    for (int64_t row = 0; row < fields_->num_rows(); ++row) {
      if (!simdjson::validate_utf8(Locate(row).text)) SetAside(row, std::format(": {}", kNotUtf8));
    }
  }
  LeaveOutEmptyRows();
  CheckNamelessFields();
}

void CsvBlock::Parse() {
  const CsvHeader& header = file_->header;
  arrow::csv::ParseOptions dialect = CsvDialectOf(header.delimiter);
  dialect.invalid_row_handler = [](const arrow::csv::InvalidRow&) { return arrow::csv::InvalidRowResult::Skip; };
  fields_ =
      std::make_shared<arrow::csv::BlockParser>(dialect, header.field_count, -1, std::numeric_limits<int32_t>::max());
  uint32_t parsed_bytes = 0;
  const std::string where = AtLine(file_->name, chunk_.first_line);
  Check(fields_->ParseFinal(chunk_.text, &parsed_bytes), ErrorKind::kBadInput, where);
  if (parsed_bytes != chunk_.text.size()) Fail(ErrorKind::kInternal, "{}: not all was parsed", where);
  if (fields_->total_num_rows() > fields_->num_rows()) LocateRows();
}

// Also notes the rows that the parser has passed over, unless they are blank.
void CsvBlock::LocateRows() {
  const CsvHeader& header = file_->header;
  const std::string blanks = {' ', '\t', header.delimiter};
  CsvRowCursor cursor(chunk_.text, header.delimiter, chunk_.first_line);
  for (CsvRow row = cursor.Next(); !row.text.empty(); row = cursor.Next()) {
    if (std::cmp_equal(row.field_count, header.field_count)) {
      located_.push_back(row);
    } else if (!simdjson::validate_utf8(row.text)) {
      NoteBadRow(row, std::format(": {}", kNotUtf8));
    } else if (std::cmp_greater(row.field_count, header.field_count) &&
               HasSpaceBeforeQuote(row.text, header.delimiter)) {
      NoteBadRow(row, std::format(": the row has {} fields where the header has {}. A space before a quote keeps it "
                                  "from quoting its field, so remove that space",
                                  row.field_count, header.field_count));
    } else if (row.text.find_first_not_of(blanks) != std::string_view::npos) {
      NoteBadRow(row, std::format(": the row has {} where the header has {}. It may be cut off, or hold a quote or "
                                  "delimiter that needs quoting. --skip-lines and --skip-last-lines leave out notes "
                                  "above and below the table",
                                  Counted(static_cast<int64_t>(row.field_count), "field"), header.field_count));
    }
  }
  if (std::ssize(located_) != fields_->num_rows())
    Fail(ErrorKind::kInternal, "{}: the rows were miscounted", AtLine(file_->name, chunk_.first_line));
}

const CsvRow& CsvBlock::Locate(int64_t row) {
  if (located_.empty()) LocateRows();
  return located_[row];
}

int64_t CsvBlock::RowAt(int64_t index) {
  if (std::ssize(kept_) != rows()) {
    kept_.clear();
    for (int64_t row = 0; row < std::ssize(left_out_); ++row) {
      if (left_out_[row] == 0) kept_.push_back(row);
    }
  }
  return kept_[index];
}

int64_t CsvBlock::FirstBlankLine() const {
  const int64_t lines = CountNewlines(chunk_.text);
  if (lines == rows() + (chunk_.is_first ? 1 : 0) && chunk_.text.ends_with('\n')) return 0;
  CsvRowCursor cursor(chunk_.text, file_->header.delimiter, chunk_.first_line);
  int64_t next_line = chunk_.first_line;
  for (CsvRow row = cursor.Next(); !row.text.empty(); row = cursor.Next()) {
    if (row.line > next_line || Trim(row.text).empty()) return next_line;
    next_line = cursor.line() + 1;
  }
  return cursor.line() > next_line ? next_line : 0;
}

void CsvBlock::LeaveOut(int64_t row) {
  left_out_[row] = 1;
  ++left_out_count_;
}

// Spreadsheets save an empty row as its delimiters.
void CsvBlock::LeaveOutEmptyRows() {
  std::vector<uint8_t> is_filled = left_out_;
  int64_t unfilled = rows();
  for (int32_t column = 0; column < fields_->num_cols() && unfilled > 0; ++column) {
    ForEachParsedField(column, [&](std::string_view text, bool quoted, int64_t row) {
      if (is_filled[row] != 0 ||
          (!quoted && (text.empty() || ((text[0] == ' ' || text[0] == '\t') && Trim(text).empty()))))
        return;
      is_filled[row] = 1;
      --unfilled;
    });
  }
  if (unfilled == 0) return;
  has_empty_rows_ = fields_->num_cols() > 1;
  for (int64_t row = 0; row < std::ssize(is_filled); ++row) {
    if (is_filled[row] == 0) LeaveOut(row);
  }
}

void CsvBlock::CheckNamelessFields() {
  for (auto column = static_cast<int32_t>(file_->header.names.size()); column < fields_->num_cols(); ++column) {
    ForEachField(column, [&](std::string_view text, bool /*is_null*/, int64_t row) {
      if (Trim(text).empty()) return;
      SetAside(row, std::format(": field {} holds \"{}\", but the header gives it no name. Name every column, or leave "
                                "out a title above the header with --skip-lines",
                                column + 1, Excerpt(text)));
    });
  }
}

void CsvBlock::SetAside(int64_t row, std::string_view reason) {
  if (left_out_[row] != 0) return;
  NoteBadRow(Locate(row), reason);
  LeaveOut(row);
}

void CsvBlock::NoteBadRow(const CsvRow& row, std::string_view reason) {
  if (std::ssize(bad_rows_) > file_->max_bad_rows) return;
  const std::string origin = AtLine(file_->name, row.line);
  if (file_->max_bad_rows == 0) Fail(ErrorKind::kBadInput, "{}{}", origin, reason);
  if (std::cmp_less(row.field_count, file_->header.field_count) && LacksLineEnd(row.text, chunk_))
    Fail(ErrorKind::kBadInput, "{}{}{}", origin, reason, kCutOffNote);
  bad_rows_[row.line] = {.origin = origin, .raw = std::string(row.text), .reason = origin + std::string(reason)};
}

void CsvBlock::ForEachBadRow(const std::function<void(const BadRow&)>& take) const {
  for (const BadRow& row : bad_rows_ | std::views::values) take(row);
  if (std::ssize(bad_rows_) > file_->max_bad_rows) throw Error(ErrorKind::kBadInput, FirstFault());
}

void CsvBlock::Tidy(std::string_view& text, bool& quoted) const {
  if (file_->options.trims_spaces) text = Trim(text);
  const std::string_view spelling = text.empty() ? "\"\"" : Trim(text);
  if (!std::ranges::contains(file_->options.null_values, spelling)) return;
  text = {};
  quoted = false;
}

}  // namespace lakeload
