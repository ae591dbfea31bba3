#include <algorithm>
#include <cctype>
#include <optional>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "columnar/column_builder.h"
#include "columnar/unchanged_cells.h"
#include "source/file/csv_block.h"
#include "source/file/csv_header.h"
#include "source/file/csv_values.h"
#include "source/file/csv_verdict.h"
#include "source/file/row_reader.h"
#include "source/text/chunks.h"

namespace lakeload {
namespace {

// Whether an expression or a key of the maps has this name as a word.
bool MapsName(std::string_view maps, const std::string& name) {
  const auto is_in_word = [&](size_t at) {
    return at < maps.size() && (std::isalnum(static_cast<unsigned char>(maps[at])) != 0 || maps[at] == '_');
  };
  for (size_t at = maps.find(name); at != std::string_view::npos; at = maps.find(name, at + 1)) {
    if (!is_in_word(at - 1) && !is_in_word(at + name.size())) return true;
  }
  return false;
}

class CsvReader : public RowReader {
 public:
  CsvReader(InputFile& input, const Options& options) : input_(input), options_(options) {}

  FileSurvey Survey(TableSink& table) override {
    table_ = &table;
    marker_ = table.settings().changes.unchanged_marker;
    file_ = {.name = input_.name(),
             .header = ReadCsvHeader(input_, options_.source,
                                     [&](const std::string& name) { return table.SettledType(name) != nullptr; }),
             .options = options_.source.csv,
             .max_bad_rows = table.rejects_bad_rows() ? options_.table.max_rejects : 0};
    if (file_.header.names.empty()) return {.is_blank = true};

    const std::string maps = Dump(options_.transform.stream_maps);
    Indexes typed;
    Indexes to_survey;
    for (const std::string& name : file_.header.names) {
      const TypePtr settled = table.SettledType(name);
      if (!settled || ValuesOf(*settled) != CsvValues::kOther)
        (settled ? typed : to_survey).push_back(static_cast<int32_t>(columns_.size()));
      columns_.push_back(
          {.name = name, .settled = settled, .is_mapped = MapsName(maps, name) || MapsName(maps, Conform(name))});
    }
    const bool has_new_columns = !to_survey.empty();
    if (!StartShowsNotation(typed)) to_survey.insert(to_survey.end(), typed.begin(), typed.end());
    const bool has_rows = to_survey.empty() || GatherEvidence(to_survey);
    JudgeColumns(columns_, file_);
    GuessFromRespelled();

    FileSurvey survey{.is_blank = has_new_columns && !has_rows};
    survey.columns.reserve(columns_.size());
    for (const CsvColumn& column : columns_) {
      WarnOfColumn(column, file_.name);
      survey.columns.push_back({.name = column.name, .guess = column.settled ? TypeGuess() : column.evidence.guess});
    }
    return survey;
  }

  void Read(const Layout& layout, Progress& progress, const Emit& emit) override {
    for (int index = 0; index < layout.schema->num_fields(); ++index) {
      const CsvColumn& column = columns_[index];
      if (ValuesOf(*layout.schema->field(index)->type()) == CsvValues::kOther) continue;
      if (!column.refusal.empty()) Fail(ErrorKind::kBadInput, "{}", column.refusal);
      if (!column.remark.empty()) LogLineOnce(column.remark);
    }
    const bool needs_true_end = table_->destroys_rows() || options_.capture.chosen() == Capture::kDiff ||
                                (input_.is_from_pipe() && !options_.run.load_id.empty());
    const auto convert = [&](const TextChunk& chunk) {
      ReadBlock read{.block = CsvBlock(chunk, file_)};
      if (read.block.has_empty_rows()) Warn("{} has rows of nothing but delimiters, which are left out", file_.name);
      if (file_.options.trims_spaces && HasSpaceBeforeQuote(chunk.text, file_.header.delimiter)) {
        Warn(
            "{} has fields with a space before their opening quote, which are loaded with their quotes. Remove those "
            "spaces from the file",
            file_.name);
      }
      if (chunk.is_last) WarnOfTotals(read.block);
      if (chunk.is_last && needs_true_end) WarnOfOpenEnd(chunk.text, read.block);
      if (file_.header.field_count == 1) read.blank_line = read.block.FirstBlankLine();
      read.changes = Convert(read.block, layout, read.notes);
      return read;
    };
    ParseInOrder(Chunks(&progress.bytes_read), options_.run.memory_bytes, convert, [&](ReadBlock& read) {
      CsvBlock& block = read.block;
      ChangeBatch& changes = read.changes;
      WarnOfNotes(read);
      WarnOfBlankLine(read);
      block.ForEachBadRow([&](const BadRow& row) { table_->Reject(row); });
      changes.origin = [&](int64_t index) { return block.AtRow(block.RowAt(index)); };
      changes.raw = [&](int64_t index) { return std::string(block.Locate(block.RowAt(index)).text); };
      emit(std::move(changes));
    });
  }

 private:
  using Indexes = std::vector<int32_t>;

  struct ReadBlock {
    CsvBlock block;
    ChangeBatch changes;
    CsvNotes notes;
    int64_t blank_line = 0;
  };

  ChunkReader Chunks(std::atomic<int64_t>* bytes_read = nullptr) const {
    return CsvChunks(input_, file_.header, options_.source, bytes_read)
        .FittedTo([this] { return std::ssize(columns_); }, options_.run.memory_bytes);
  }

  // Calls `take(text, row)` for each of a column's values, trimmed, for as long as `seen` may still learn from them.
  void ForEachValue(const CsvBlock& block, int32_t column, const auto& seen, const auto& take) const {
    block.ForEachField(column, [&](std::string_view text, bool /*is_null*/, int64_t row) {
      if (seen.is_text() || text == marker_) return;
      if (const std::string_view value = Trim(text); !value.empty()) take(value, row);
    });
  }

  std::vector<CsvEvidence> EvidenceOf(const CsvBlock& block, const Indexes& columns) const {
    std::vector<CsvEvidence> evidence(columns.size());
    for (size_t at = 0; at < columns.size(); ++at) {
      CsvEvidence& seen = evidence[at];
      std::optional<ColumnBuilder> trial;
      if (const TypePtr& settled = columns_[columns[at]].settled) {
        trial.emplace(settled, TextRules());
        seen.fits = [&trial](std::string_view plain) { return trial->AppendText(plain) == nullptr; };
      }
      ForEachValue(block, columns[at], seen, [&seen](std::string_view text, int64_t row) { seen.See(text, row); });
      seen.fits = nullptr;
    }
    return evidence;
  }

  void AddEvidence(const std::vector<CsvEvidence>& evidence, CsvBlock& block, const Indexes& columns) {
    for (size_t at = 0; at < columns.size(); ++at)
      columns_[columns[at]].evidence.Merge(evidence[at], [&](int64_t row) { return block.Locate(row).line; });
  }

  // A file whose types are settled is read once only, unless its start leaves in doubt how they are written.
  bool StartShowsNotation(const Indexes& columns) {
    if (columns.empty()) return true;
    CsvBlock block(*Chunks().Next(), file_);
    const std::vector<CsvEvidence> evidence = EvidenceOf(block, columns);
    const auto any = [&](const auto member) {
      return std::ranges::any_of(evidence, [&](const CsvEvidence& seen) { return static_cast<bool>(seen.*member); });
    };
    const bool may_part_thousands =
        file_.header.delimiter != ',' && any(&CsvEvidence::point_or_thousands) && !any(&CsvEvidence::with_point);
    if (!file_.options.decimal_mark && (any(&CsvEvidence::local_numbers) || may_part_thousands)) return false;
    if (!file_.options.date_order && any(&CsvEvidence::local_dates)) return false;
    AddEvidence(evidence, block, columns);
    return true;
  }

  // Reads the file through. False if it has no rows.
  bool GatherEvidence(const Indexes& columns) {
    const auto see = [&](const TextChunk& chunk) {
      CsvBlock block(chunk, file_);
      std::vector<CsvEvidence> evidence = EvidenceOf(block, columns);
      return std::pair(std::move(evidence), std::move(block));
    };
    bool has_rows = false;
    std::string first_fault;
    ParseInOrder(Chunks(), options_.run.memory_bytes, see, [&](auto& evidence_and_block) {
      auto& [evidence, block] = evidence_and_block;
      AddEvidence(evidence, block, columns);
      has_rows |= block.rows() > 0;
      if (first_fault.empty()) first_fault = block.FirstFault();
    });
    if (!has_rows && !first_fault.empty()) Fail(ErrorKind::kBadInput, "{}. No row of the file is good", first_fault);
    return has_rows;
  }

  // Reads the file again if a new column's type shows only now that its notation is known.
  void GuessFromRespelled() {
    Indexes respelled;
    for (int32_t index = 0; index < std::ssize(columns_); ++index) {
      if (columns_[index].respelled == CsvValues::kOther) continue;
      respelled.push_back(index);
      columns_[index].evidence.guess = {};
    }
    if (respelled.empty()) return;
    const auto guess = [&](const TextChunk& chunk) {
      const CsvBlock block(chunk, file_);
      std::vector<TypeGuess> guesses(respelled.size());
      for (size_t at = 0; at < respelled.size(); ++at) {
        ForEachValue(block, respelled[at], guesses[at], [&](std::string_view text, int64_t /*row*/) {
          guesses[at].SeeField(columns_[respelled[at]].Plain(text));
        });
      }
      return guesses;
    };
    ParseInOrder(Chunks(), options_.run.memory_bytes, guess, [&](const std::vector<TypeGuess>& guesses) {
      for (size_t at = 0; at < respelled.size(); ++at) columns_[respelled[at]].evidence.guess.Merge(guesses[at]);
    });
  }

  // Starts again if a value has had its row set aside, since the columns before it have that row.
  ChangeBatch Convert(CsvBlock& block, const Layout& layout, CsvNotes& notes) const {
    while (true) {
      notes.clear();
      const int64_t count = block.rows();
      UnchangedCells unchanged;
      arrow::ArrayVector columns;
      columns.reserve(columns_.size());
      for (int32_t index = 0; index < layout.schema->num_fields(); ++index)
        columns.push_back(ConvertCsvColumn(block, index, columns_[index], layout, marker_, unchanged, notes));
      if (block.rows() < count) continue;
      const BatchPtr rows = arrow::RecordBatch::Make(layout.schema, count, std::move(columns));
      return {.rows = rows, .unchanged = unchanged.Finish(*rows)};
    }
  }

  void WarnOfNotes(ReadBlock& read) {
    for (const auto& [key, note] : read.notes) {
      if (warned_.insert(key).second)
        Warn("{}, column {}: {}", read.block.AtRow(note.row), columns_[key.first].name, note.text);
    }
  }

  // With one column, a blank line above a row may stand for NULL.
  void WarnOfBlankLine(ReadBlock& read) {
    if (blank_line_ == 0) blank_line_ = read.blank_line;
    CsvBlock& block = read.block;
    if (blank_line_ == 0 || has_warned_of_blank_ || block.rows() == 0 ||
        block.Locate(block.RowAt(block.rows() - 1)).line < blank_line_)
      return;
    has_warned_of_blank_ = true;
    Warn(
        R"({}: blank lines are left out, though in a file of one column they may stand for NULL. To keep such rows, write "" in them and give --null-values '""')",
        AtLine(file_.name, blank_line_));
  }

  // Valid CSV may end so too, which is why it is not refused.
  static void WarnOfOpenEnd(std::string_view text, CsvBlock& block) {
    if (block.rows() == 0 || text.ends_with('\n') || text.ends_with('\r')) return;
    Warn(
        "{}: the last row has no line end, and is taken to be whole. If the input was cut off there, load it again "
        "in full, with --replace-load if it has a load id",
        block.AtRow(block.RowAt(block.rows() - 1)));
  }

  void WarnOfTotals(CsvBlock& block) const {
    static const Names words = {"total", "totals", "grand_total", "subtotal", "sum",
                                "summe", "gesamt", "gesamtsumme", "totaal",   "totale"};
    std::pair<std::string_view, int64_t> last;
    for (int32_t column = 0; column < std::ssize(columns_) && Trim(last.first).empty(); ++column)
      block.ForEachField(column, [&](std::string_view text, bool /*is_null*/, int64_t row) { last = {text, row}; });
    if (!std::ranges::contains(words, Conform(Trim(last.first.substr(0, last.first.find(':')))))) return;
    Warn("{}: the last row starts with \"{}\". If it holds totals, leave it out with --skip-last-lines {}",
         block.AtRow(last.second), Excerpt(last.first), file_.options.skipped_last_lines + 1);
  }

  InputFile& input_;
  const Options& options_;
  TableSink* table_ = nullptr;
  std::string marker_;
  CsvFile file_;
  std::vector<CsvColumn> columns_;
  std::set<CsvNotes::key_type> warned_;
  int64_t blank_line_ = 0;
  bool has_warned_of_blank_ = false;
};

}  // namespace

std::unique_ptr<RowReader> NewCsvReader(InputFile& file, const Options& options) {
  return std::make_unique<CsvReader>(file, options);
}

}  // namespace lakeload
