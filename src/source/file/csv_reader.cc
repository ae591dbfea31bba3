#include <algorithm>
#include <limits>

#include <arrow/csv/chunker.h>
#include <arrow/csv/options.h>
#include <arrow/csv/parser.h>
#include <simdjson.h>

#include "base/error.h"
#include "base/log.h"
#include "columnar/column_builder.h"
#include "columnar/unchanged_cells.h"
#include "source/file/row_reader.h"
#include "source/text/chunks.h"

namespace lakeload {
namespace {

namespace csv = arrow::csv;

bool HasEmptyRow(const arrow::RecordBatch& rows) {
  const arrow::ArrayVector& columns = rows.columns();
  return std::ranges::any_of(std::views::iota(int64_t{0}, rows.num_rows()), [&](int64_t row) {
    return std::ranges::all_of(columns, [row](const ArrayPtr& column) { return column->IsNull(row); });
  });
}

// A chunk split into fields by Arrow's parser.
class CsvBlock {
 public:
  // With `columns` at -1, only the first row is parsed, and it sets the count.
  CsvBlock(TextChunk chunk, const std::string& name, const csv::ParseOptions& options, int32_t columns)
      : chunk_(std::move(chunk)), name_(name), options_(options), columns_(columns) {
    CheckEncoding();
    CheckQuotes();
    std::optional<csv::InvalidRow> invalid;
    fields_ = std::make_shared<csv::BlockParser>(SkippingBlankLines(invalid), columns, -1,
                                                 columns < 0 ? 1 : std::numeric_limits<int32_t>::max());
    uint32_t parsed_bytes = 0;
    const arrow::Status status = fields_->ParseFinal(chunk_.text, &parsed_bytes);
    if (invalid) {
      Fail(ErrorKind::kBadInput,
           "{}: the row has {} where the header has {}. It may be cut off, or hold a quote or delimiter that needs "
           "quoting",
           AtOffset(invalid->text.data() - chunk_.text.data()), Counted(invalid->actual_columns, "field"), columns);
    }
    Check(status, ErrorKind::kBadInput, AtOffset(0));
    if (columns >= 0 && parsed_bytes != chunk_.text.size())
      Fail(ErrorKind::kInternal, "{}: not all was parsed", AtOffset(parsed_bytes));
  }

  int32_t columns() const { return fields_->num_cols(); }
  int64_t rows() const { return std::max<int64_t>(fields_->num_rows() - header_rows(), 0); }

  // Calls `take(text, is_null)` for each row's field. An empty field is null unless it is quoted.
  void ForEachField(int32_t column, const auto& take) const {
    int64_t to_skip = header_rows();
    Check(fields_->VisitColumn(column, [&](const uint8_t* data, uint32_t size, bool quoted) {
      if (to_skip-- <= 0) take(std::string_view(reinterpret_cast<const char*>(data), size), size == 0 && !quoted);
      return arrow::Status::OK();
    }));
  }

  // Quoted fields can hold line ends, so the rows before this one are parsed again to find where it starts.
  std::string AtRow(int64_t row) const {
    uint32_t offset = 0;
    if (row + header_rows() > 0) {
      std::optional<csv::InvalidRow> none;
      Check(csv::BlockParser(SkippingBlankLines(none), columns_, -1, static_cast<int32_t>(row + header_rows()))
                .Parse(chunk_.text, &offset));
    }
    return AtOffset(offset);
  }

  std::string AtOffset(size_t offset) const {
    const size_t start = std::min(chunk_.text.find_first_not_of("\r\n", offset), chunk_.text.size());
    return AtLine(name_, chunk_.first_line + CountNewlines(chunk_.text.substr(0, start)));
  }

 private:
  int64_t header_rows() const { return chunk_.is_first && columns_ >= 0 ? 1 : 0; }

  // Any other row with the wrong number of fields stops the parser, and is put in `invalid`.
  csv::ParseOptions SkippingBlankLines(std::optional<csv::InvalidRow>& invalid) const {
    csv::ParseOptions options = options_;
    options.invalid_row_handler = [&invalid](const csv::InvalidRow& row) {
      if (Trim(row.text).empty()) return csv::InvalidRowResult::Skip;
      invalid.emplace(row);
      return csv::InvalidRowResult::Error;
    };
    return options;
  }

  // Arrow's parser goes on with the field after its closing quote, so one stray quote can swallow the rows up to the
  // next.
  void CheckQuotes() const {
    const std::string_view text = chunk_.text;
    const auto parts_fields = [&](size_t at) {
      return text[at] == options_.delimiter || text[at] == '\n' || text[at] == '\r';
    };
    for (size_t open = text.find('"'); open != std::string_view::npos;) {
      size_t end = open + 1;
      if (open == 0 || parts_fields(open - 1)) {
        for (end = open; end < text.size() && text[end] == '"'; ++end)
          end = std::min(text.find('"', end + 1), text.size());
        if (end < text.size() && !parts_fields(end)) {
          Fail(ErrorKind::kBadInput,
               "{}: a quoted field goes on after its closing quote. Double each quote inside a field, and quote the "
               "whole field",
               AtOffset(open));
        }
      }
      open = text.find('"', end);
    }
  }

  void CheckEncoding() const {
    if (simdjson::validate_utf8(chunk_.text)) return;
    LineCursor lines(chunk_);
    while (simdjson::validate_utf8(lines.line())) lines.Advance();
    Fail(ErrorKind::kBadInput, "{}: the line is not UTF-8 text. Save the file as UTF-8", AtLine(name_, lines.number()));
  }

  TextChunk chunk_;
  const std::string& name_;
  csv::ParseOptions options_;
  int32_t columns_;
  std::shared_ptr<csv::BlockParser> fields_;
};

class CsvReader : public RowReader {
 public:
  CsvReader(InputFile& file, const Options& options) : file_(file), options_(options) {
    dialect_.newlines_in_values = true;
  }

  FileSurvey Survey(TableSink& table) override {
    marker_ = table.settings().changes.unchanged_marker;
    FileSurvey survey;
    std::vector<int32_t> unsettled;
    for (const std::string& name : header_ = ReadHeader()) {
      if (!table.SettledType(name)) unsettled.push_back(static_cast<int32_t>(survey.columns.size()));
      survey.columns.push_back({.name = name});
    }
    survey.is_blank = header_.empty() || !unsettled.empty();
    if (unsettled.empty()) return survey;
    const auto guess = [&](const TextChunk& chunk) {
      const CsvBlock block = Split(chunk);
      std::vector<TypeGuess> guesses(header_.size());
      for (const int32_t column : unsettled) {
        block.ForEachField(column, [this, &guess = guesses[column]](std::string_view text, bool /*is_null*/) {
          if (!guess.is_text() && !text.empty() && text != marker_) guess.SeeField(Trim(text));
        });
      }
      return std::pair(std::move(guesses), block.rows());
    };
    ParseInOrder(Chunks(nullptr), options_.run.memory_bytes, guess, [&](const auto& guesses_and_rows) {
      for (const int32_t column : unsettled) survey.columns[column].guess.Merge(guesses_and_rows.first[column]);
      survey.is_blank &= guesses_and_rows.second == 0;
    });
    return survey;
  }

  void Read(const Layout& layout, Progress& progress, const Emit& emit) override {
    const auto convert = [&](const TextChunk& chunk) {
      CsvBlock block = Split(chunk);
      UnchangedCells unchanged;
      arrow::ArrayVector columns;
      for (int32_t column = 0; column < layout.schema->num_fields(); ++column) {
        columns.push_back(Convert(block, column, *layout.schema->field(column), layout.roles[column], unchanged));
      }
      const BatchPtr rows = arrow::RecordBatch::Make(layout.schema, block.rows(), std::move(columns));
      if (HasEmptyRow(*rows)) Warn("{} has rows of nothing but delimiters, which are loaded as NULLs", file_.name());
      return std::pair(ChangeBatch{.rows = rows, .unchanged = unchanged.Finish(*rows)}, std::move(block));
    };
    ParseInOrder(Chunks(&progress.bytes_read), options_.run.memory_bytes, convert, [&](auto& changes_and_block) {
      auto& [changes, block] = changes_and_block;
      changes.origin = [&](int64_t row) { return block.AtRow(row); };
      emit(std::move(changes));
    });
  }

 private:
  size_t WholeRows(std::string_view text) const {
    if (!text.contains('"') && text.contains('\n')) return AfterLastNewline(text);
    std::shared_ptr<arrow::Buffer> whole;
    std::shared_ptr<arrow::Buffer> partial;
    Check(csv::MakeChunker(dialect_)->Process(std::make_shared<arrow::Buffer>(text), &whole, &partial));
    return whole->size();
  }

  ChunkReader Chunks(std::atomic<int64_t>* bytes_read) const {
    return {file_.Open(bytes_read), file_.name(), [this](std::string_view text) { return WholeRows(text); }};
  }

  // Arrow would take all that follows an open quote for one value, and say nothing.
  void CheckLastQuote(const TextChunk& chunk) const {
    const size_t whole = WholeRows(std::string(chunk.text) + '\n');
    if (whole > chunk.text.size()) return;
    Fail(ErrorKind::kBadInput,
         "{}: a quote opens in this row and never closes. The file may be cut off; if not, double the quote",
         AtLine(file_.name(), chunk.first_line + CountNewlines(chunk.text.substr(0, whole))));
  }

  CsvBlock Split(const TextChunk& chunk) const {
    if (chunk.is_last) CheckLastQuote(chunk);
    CsvBlock block(chunk, file_.name(), dialect_, field_count_);
    for (auto column = static_cast<int32_t>(header_.size()); column < field_count_; ++column) {
      int64_t row = 0;
      block.ForEachField(column, [&](std::string_view text, bool /*is_null*/) {
        if (!Trim(text).empty()) {
          Fail(ErrorKind::kBadInput,
               "{}: field {} holds \"{}\", but the header gives it no name. The first line must name every column",
               block.AtRow(row), column + 1, Excerpt(text));
        }
        ++row;
      });
    }
    return block;
  }

  // The one candidate that the header has outside quotes; a comma wins over the others.
  char ChooseDelimiter() const {
    if (options_.source.delimiter) return *options_.source.delimiter;
    if (Lower(WithoutCompression(file_.name())).ends_with(".tsv")) return '\t';
    const TextChunk start =
        *ChunkReader(file_.Open(), file_.name(), [](std::string_view text) { return text.size(); }).Next();
    std::string found;
    bool quoted = false;
    const std::string_view text = start.text.substr(std::min(start.text.find_first_not_of("\r\n"), start.text.size()));
    if (text.starts_with("sep=") && text.find_first_of("\r\n") == 5) {
      Fail(ErrorKind::kBadInput, "{}: this is Excel's hint of the delimiter, where the header must be. Remove the line",
           AtLine(file_.name(), 1));
    }
    for (const char c : text) {
      quoted ^= c == '"';
      if (!quoted && (c == '\r' || c == '\n')) break;
      if (!quoted && std::string_view(",;\t|").contains(c) && !found.contains(c)) found += c;
    }
    if (found.size() > 1 && (!found.contains(',') || found.contains(';') || found.contains('\t'))) {
      Fail(ErrorKind::kBadInput,
           "{}: the header has more than one of comma, semicolon, tab and bar. Say which one separates the fields with "
           "--delimiter",
           file_.name());
    }
    return found.size() == 1 ? found[0] : ',';
  }

  Names ReadHeader() {
    dialect_.delimiter = ChooseDelimiter();
    const TextChunk start = *Chunks(nullptr).Next();
    if (start.is_last && Trim(start.text).empty()) return {};
    const CsvBlock block(start, file_.name(), dialect_, -1);
    Names header;
    for (int32_t column = 0; column < block.columns(); ++column) {
      block.ForEachField(column, [&](std::string_view name, bool /*is_null*/) { header.emplace_back(Trim(name)); });
    }
    field_count_ = block.columns();
    // Exporters often end every line with the delimiter.
    while (header.size() > 1 && header.back().empty()) header.pop_back();
    return header;
  }

  ArrayPtr Convert(const CsvBlock& block, int32_t column, const arrow::Field& field, Layout::Role role,
                   UnchangedCells& unchanged) const {
    ColumnBuilder builder(field.type(), TextRules::For(role));
    const bool is_text = builder.id() == arrow::Type::STRING;
    block.ForEachField(column, [&](std::string_view text, bool is_null) {
      if (is_null || (text.empty() && !is_text)) return builder.AppendNull();
      if (!marker_.empty() && text == marker_) {
        unchanged.Mark(column, builder.length());
        return builder.AppendNull();
      }
      if (const Misfit misfit = builder.AppendText(text)) {
        Fail(ErrorKind::kBadInput, "{}, column {}: {}", block.AtRow(builder.length()), header_[column],
             ExplainMisfit(text, misfit, field));
      }
    });
    return builder.Finish();
  }

  InputFile& file_;
  const Options& options_;
  csv::ParseOptions dialect_ = csv::ParseOptions::Defaults();
  std::string marker_;
  Names header_;
  int32_t field_count_ = 0;  // With the nameless fields after the header's last name.
};

}  // namespace

std::unique_ptr<RowReader> NewCsvReader(InputFile& file, const Options& options) {
  return std::make_unique<CsvReader>(file, options);
}

}  // namespace lakeload
