#include "source/file/csv_header.h"

#include <algorithm>
#include <format>
#include <optional>
#include <utility>
#include <vector>

#include <simdjson.h>

#include "base/error.h"
#include "base/local_date.h"
#include "base/local_number.h"
#include "base/log.h"
#include "model/limits.h"
#include "source/file/csv_block.h"
#include "source/file/csv_quotes.h"
#include "source/file/csv_rows.h"
#include "source/text/skipped_lines.h"

namespace lakeload {
namespace {

constexpr std::string_view kCommonDelimiters = ",;\t|";

// The first of the text that follows these lines. It may end anywhere.
TextChunk StartAfter(InputFile& file, int64_t lines) {
  ChunkReader reader(WithoutFirstLines(file.Open(), lines), file.name(),
                     [](std::string_view text) { return text.size(); });
  reader.StartAtLine(lines + 1);
  return *reader.Next();
}

// Excel reads a first line such as "sep=;", and pads it with delimiters when it saves the file.
std::optional<char> HintedDelimiter(std::string_view text) {
  std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  if (line.starts_with('"')) line.remove_prefix(1);
  if (line.size() < 5 || !EqualsIgnoringCase(line.substr(0, 4), "sep=")) return std::nullopt;
  if (line.find_first_not_of("\",;\t ", 5) != std::string_view::npos || line[4] == '"') return std::nullopt;
  return line[4];
}

// Lines of nothing but spaces and delimiters.
int64_t CountLeadingBlankLines(std::string_view text) {
  const std::string_view blank = text.substr(0, text.find_first_not_of(",;\t| \r\n"));
  int64_t lines = 0;
  for (size_t at = 0; at < blank.size(); ++at) {
    if (blank[at] == '\n' || (blank[at] == '\r' && !blank.substr(at + 1).starts_with('\n'))) ++lines;
  }
  return lines;
}

std::string DelimitersOfFirstRow(std::string_view text) {
  std::string found;
  bool quoted = false;
  for (const char c : text) {
    quoted ^= c == '"';
    if (!quoted && (c == '\r' || c == '\n')) break;
    if (!quoted && kCommonDelimiters.contains(c) && !found.contains(c)) found += c;
  }
  return found;
}

std::vector<CsvRow> FirstRows(const TextChunk& start, char delimiter) {
  constexpr size_t kSampledRows = 60;
  std::vector<CsvRow> rows;
  CsvRowCursor cursor(start.text, delimiter, start.first_line);
  for (CsvRow row = cursor.Next(); !row.text.empty() && rows.size() < kSampledRows; row = cursor.Next()) {
    if (!Trim(row.text).empty()) rows.push_back(row);
  }
  return rows;
}

bool MostRowsFitFirst(const TextChunk& start, char delimiter) {
  const std::vector<CsvRow> rows = FirstRows(start, delimiter);
  return rows.empty() || 2 * std::ranges::count(rows, rows[0].field_count, &CsvRow::field_count) > std::ssize(rows);
}

// Without the nameless fields at the end, which exporters often add.
Names NamesOfRow(const CsvRow& row, char delimiter) {
  Names names = FieldsOf(row.text, delimiter);
  while (names.size() > 1 && names.back().empty()) names.pop_back();
  return names;
}

bool IsNumberOrDate(std::string_view text) {
  return LocalNumber::Parse(text, '.') || LocalNumber::Parse(text, ',') || LocalDate::Parse(text);
}

// Names may be years, but the first is a word.
bool CouldBeHeader(const Names& names) {
  return names.size() > 1 && std::ranges::none_of(names, &std::string::empty) && !IsNumberOrDate(names[0]);
}

// A later row that names more columns than the first does, and that most rows below it fit.
std::optional<CsvRow> HeaderBelowTitle(const TextChunk& start, char delimiter) {
  const std::vector<CsvRow> rows = FirstRows(start, delimiter);
  if (rows.empty()) return std::nullopt;
  const Names first = NamesOfRow(rows[0], delimiter);
  const auto nameless = static_cast<size_t>(std::ranges::count(first, ""));
  int64_t fitting_first = 0;
  for (auto row = rows.begin() + 1; row < rows.end(); ++row) {
    // One column may lack a name, as a data frame's index does.
    const bool is_as_wide = nameless <= 1 && row->field_count == rows[0].field_count;
    if (is_as_wide && (first.size() == row->field_count || NamesOfRow(*row, delimiter).size() <= first.size())) {
      fitting_first += row->text.find_first_not_of(delimiter) == std::string_view::npos ? 0 : 1;
      continue;
    }
    const Names names = NamesOfRow(*row, delimiter);
    const int64_t fitting = std::ranges::count(row, rows.end(), row->field_count, &CsvRow::field_count);
    const bool leads = fitting > std::max<int64_t>(fitting_first, 1) && 2 * fitting > rows.end() - row;
    if (leads && names.size() > first.size() - nameless && CouldBeHeader(names)) return *row;
  }
  return std::nullopt;
}

void RefuseTitle(const TextChunk& start, std::string_view delimiters, const std::string& name) {
  for (const char delimiter : delimiters) {
    const std::optional<CsvRow> header = HeaderBelowTitle(start, delimiter);
    if (!header || !simdjson::validate_utf8(header->text)) continue;
    const std::string_view first = Trim(FirstRows(start, delimiter).front().text);
    if (delimiter != ',' && delimiters.size() > 1 && first.find_first_of(",;\t| ") == std::string_view::npos) {
      const std::string choice = std::format(
          "If \"{}\" names the only column, give --skip-lines 0. If it is a title and the header is line {} ({}), give "
          "--skip-lines {}",
          Excerpt(first), header->line, Excerpt(header->text), header->line - 1);
      // A space after the mark, as in "Smith; John", is that of prose.
      if (!header->text.contains(std::string{delimiter, ' '}))
        Fail(ErrorKind::kBadInput, "{}: the header is in doubt. {}", AtLine(name, start.first_line), choice);
      return Warn("{}: the file is read as one column. {}", AtLine(name, start.first_line), choice);
    }
    Fail(ErrorKind::kBadInput,
         "{}: this looks like a title, as the rows below have more fields than it has names. If the header is line {} "
         "({}), give --skip-lines {}. If it is this line, give --skip-lines {}",
         AtLine(name, start.first_line), header->line, Excerpt(header->text), header->line - 1, start.first_line - 1);
  }
}

// The one candidate that the header has outside quotes; a comma wins over a bar.
char ChooseDelimiter(const std::string& found, const std::string& name) {
  if (found.size() > 1 && (!found.contains(',') || found.contains(';') || found.contains('\t'))) {
    Fail(ErrorKind::kBadInput,
         "{}: the header has more than one of comma, semicolon, tab and bar. Say which one separates the fields with "
         "--delimiter, or leave out a title above the header with --skip-lines",
         name);
  }
  return found.size() == 1 ? found[0] : ',';
}

// Finds the line that the header is on, and its delimiter.
CsvHeader LocateHeader(InputFile& file, const SourceOptions& options, const IsColumn& is_column) {
  TextChunk start = StartAfter(file, 0);
  const auto skip_to = [&](int64_t lines) {
    if (lines >= start.first_line) start = StartAfter(file, lines);
  };
  const std::optional<char> hinted = HintedDelimiter(start.text);
  skip_to(std::max<int64_t>(options.csv.skipped_lines.value_or(0), hinted ? 1 : 0));
  skip_to(start.first_line - 1 + CountLeadingBlankLines(start.text));

  std::optional<char> known = options.delimiter ? options.delimiter : hinted;
  if (!known && Lower(WithoutCompression(file.name())).ends_with(".tsv")) known = '\t';
  const std::string found = known ? std::string(1, *known) : DelimitersOfFirstRow(start.text);
  // A title need not have the table's delimiter, but a first line that most rows fit is no title.
  const bool shows_delimiter = known || (found.size() == 1 && MostRowsFitFirst(start, found[0]));
  const char likeliest = found.empty() ? ',' : found[0];
  const bool names_columns =
      std::ranges::all_of(NamesOfRow(CsvRowCursor(start.text, likeliest, 1).Next(), likeliest), is_column);
  if (!options.csv.skipped_lines && !names_columns)
    RefuseTitle(start, shows_delimiter ? found : kCommonDelimiters, file.name());
  return {.delimiter = known ? *known : ChooseDelimiter(found, file.name()), .lines_above = start.first_line - 1};
}

void WarnOfOddHeader(const CsvHeader& header, const CsvRow& row, const CsvRow& next, const std::string& name,
                     const CsvOptions& options) {
  const auto nameless = std::find(header.names.begin() + 1, header.names.end(), "");
  if (nameless != header.names.end() && !options.skipped_lines) {
    Warn("{}: field {} has no name. If the line holds titles and the header is below it, give --skip-lines {}",
         AtLine(name, row.line), nameless - header.names.begin() + 1, row.line);
  }
  const std::string padded = {header.delimiter, ' '};
  if (!options.trims_spaces && !row.text.contains('"') && row.text.contains(padded) && next.text.contains(padded))
    Warn("{} has spaces after its delimiters, which text keeps. --trim-spaces removes them", name);
}

}  // namespace

CsvHeader ReadCsvHeader(InputFile& file, const SourceOptions& options, const IsColumn& is_column) {
  CsvHeader header = LocateHeader(file, options, is_column);
  const TextChunk start = *CsvChunks(file, header, options).Next();
  if (Trim(start.text).empty() && start.is_last) return header;
  CsvRowCursor rows(start.text, header.delimiter, start.first_line);
  const CsvRow row = rows.Next();
  const std::string where = AtLine(file.name(), row.line);
  // UTF-16 with no byte-order mark passes for UTF-8 but for its NULs.
  if (!simdjson::validate_utf8(row.text) || row.text.contains('\0'))
    Fail(ErrorKind::kBadInput, "{}: {}", where, kNotUtf8);
  if (row.field_count > kMaxColumns) {
    Fail(ErrorKind::kBadInput, "{}: the header has more than {} fields. Look for missing line ends, or split the file",
         where, WithCommas(kMaxColumns));
  }
  CheckCsvQuotes({.text = row.text, .first_line = row.line, .is_last = true}, header.delimiter, file.name());
  header.names = NamesOfRow(row, header.delimiter);
  header.field_count = static_cast<int32_t>(row.field_count);
  header.quotes_all = std::cmp_greater_equal(std::ranges::count(row.text, '"'), 2 * row.field_count);
  WarnOfOddHeader(header, row, rows.Next(), file.name(), options.csv);
  if (IsNumberOrDate(header.names[0]) && !std::ranges::all_of(header.names, is_column)) {
    Warn(
        "{}: this row is taken for the header, though \"{}\" looks like data. If the file has no header, add a line "
        "that names its columns",
        where, Excerpt(header.names[0]));
  }
  return header;
}

ChunkReader CsvChunks(InputFile& file, const CsvHeader& header, const SourceOptions& options,
                      std::atomic<int64_t>* bytes_read) {
  ChunkReader reader(WithoutLastLines(WithoutFirstLines(file.Open(bytes_read), header.lines_above),
                                      options.csv.skipped_last_lines, header.delimiter, file.name()),
                     file.name(),
                     [delimiter = header.delimiter](std::string_view text) { return WholeCsvRows(text, delimiter); });
  reader.StartAtLine(header.lines_above + 1);
  return reader;
}

}  // namespace lakeload
