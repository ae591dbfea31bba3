#include "source/file/csv_quotes.h"

#include <array>
#include <bit>

#include <arrow/csv/chunker.h>

#include "base/byte_blocks.h"
#include "base/error.h"

namespace lakeload {
namespace {

struct QuoteSurvey {
  // Every quote opens a field, closes one, or is doubled within one. Otherwise the rest means nothing.
  bool is_regular = true;
  bool ends_in_quotes = false;
  size_t after_last_line_feed = 0;  // Of those outside quotes.
};

// Has a bit for each of 64 bytes.
QuoteSurvey SurveyQuotes(std::string_view text, char delimiter) {
  constexpr size_t kStep = 64;
  QuoteSurvey survey;
  uint64_t was_quoted = 0;  // All ones or none.
  uint64_t was_edge = 1;
  uint64_t was_closing = 0;
  for (size_t start = 0; start < text.size(); start += kStep) {
    std::array<char, kStep> last;
    const char* bytes = &text[start];
    if (text.size() - start < kStep) {
      last.fill(delimiter);
      text.copy(last.data(), kStep, start);
      bytes = last.data();
    }
    const uint64_t quotes = blocks::BitsOfSixtyFour(bytes, '"');
    const uint64_t line_feeds = blocks::BitsOfSixtyFour(bytes, '\n');
    const uint64_t edges =
        quotes | line_feeds | blocks::BitsOfSixtyFour(bytes, delimiter) | blocks::BitsOfSixtyFour(bytes, '\r');
    uint64_t quoted = quotes;  // From each opening quote up to its closing one.
    for (size_t shift = 1; shift < kStep; shift *= 2) quoted ^= quoted << shift;
    quoted ^= was_quoted;
    const uint64_t closing = quotes & ~quoted;
    if (((quotes & quoted & ~(edges << 1 | was_edge)) | ((closing << 1 | was_closing) & ~edges)) != 0)
      return {.is_regular = false};
    if (const uint64_t row_ends = line_feeds & ~quoted; row_ends != 0)
      survey.after_last_line_feed = start + std::bit_width(row_ends);
    was_quoted = 0 - (quoted >> (kStep - 1));
    was_edge = edges >> (kStep - 1);
    was_closing = closing >> (kStep - 1);
  }
  survey.ends_in_quotes = was_quoted != 0;
  return survey;
}

}  // namespace

arrow::csv::ParseOptions CsvDialectOf(char delimiter) {
  arrow::csv::ParseOptions dialect = arrow::csv::ParseOptions::Defaults();
  dialect.delimiter = delimiter;
  dialect.newlines_in_values = true;
  return dialect;
}

size_t WholeCsvRows(std::string_view text, char delimiter) {
  if (!text.contains('"') && text.contains('\n')) return AfterLastNewline(text);
  // Its line feed may be still to come, and must not count as another line.
  if (text.ends_with('\r')) text.remove_suffix(1);
  if (const QuoteSurvey survey = SurveyQuotes(text, delimiter); survey.is_regular && survey.after_last_line_feed > 0)
    return survey.after_last_line_feed;
  std::shared_ptr<arrow::Buffer> whole;
  std::shared_ptr<arrow::Buffer> partial;
  Check(arrow::csv::MakeChunker(CsvDialectOf(delimiter))
            ->Process(std::make_shared<arrow::Buffer>(text), &whole, &partial));
  return whole->size();
}

// Arrow takes all that follows an open quote for one value, and goes on with a field after its closing quote. So one
// stray quote can swallow the rows up to the next.
void CheckCsvQuotes(const TextChunk& chunk, char delimiter, const std::string& name) {
  const std::string_view text = chunk.text;
  if (const QuoteSurvey survey = SurveyQuotes(text, delimiter); survey.is_regular && !survey.ends_in_quotes) return;
  const auto parts_fields = [&](size_t at) { return text[at] == delimiter || text[at] == '\n' || text[at] == '\r'; };
  const auto refuse = [&](size_t at, std::string_view why) {
    Fail(ErrorKind::kBadInput, "{}: {}", AtLine(name, chunk.first_line + CountNewlines(text.substr(0, at))), why);
  };
  for (size_t open = text.find('"'); open != std::string_view::npos;) {
    size_t end = open + 1;
    if (open == 0 || parts_fields(open - 1)) {
      for (end = open; end < text.size() && text[end] == '"'; ++end) {
        end = text.find('"', end + 1);
        if (end == std::string_view::npos)
          refuse(open, "a quote opens in this row and never closes. The file may be cut off; if not, double the quote");
      }
      if (end < text.size() && !parts_fields(end)) {
        refuse(open,
               "a quoted field goes on after its closing quote. Double each quote inside a field, and quote the whole "
               "field");
      }
    }
    open = text.find('"', end);
  }
}

}  // namespace lakeload
