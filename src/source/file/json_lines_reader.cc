#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "json/parser.h"
#include "json/record_decoder.h"
#include "source/file/row_reader.h"
#include "source/text/bad_lines.h"
#include "source/text/chunks.h"

namespace lakeload {
namespace {

// Objects that use ids as keys would otherwise make a column of each.
constexpr size_t kMaxJsonColumns = 10'000;

// Columns in the order in which they first appear.
class ColumnCensus {
 public:
  SurveyedColumn& ColumnNamed(std::string_view name) {
    // The file is about to be refused.
    if (columns_.size() > kMaxJsonColumns) return columns_.back();
    if (next_ >= columns_.size() || columns_[next_].name != name) {
      next_ = by_name_.try_emplace(std::string(name), columns_.size()).first->second;
      if (next_ == columns_.size()) columns_.push_back({.name = std::string(name)});
    }
    return columns_[next_++];
  }

  void StartRow() { next_ = 0; }
  const std::vector<SurveyedColumn>& columns() const { return columns_; }

 private:
  std::vector<SurveyedColumn> columns_;
  std::unordered_map<std::string, size_t> by_name_;
  size_t next_ = 0;
};

// The rows that a chunk has, and those of its lines that are bad.
struct ParsedLines {
  std::vector<int64_t> numbers;
  std::vector<std::pair<int64_t, BadRow>> bad;
};

class JsonLinesReader : public RowReader {
 public:
  JsonLinesReader(InputFile& file, const Options& options) : file_(file), options_(options) {}

  // Any line can bring a new column, so the file is always read through.
  FileSurvey Survey(TableSink& table) override {
    table_ = &table;
    rejects_ = table.rejects_bad_rows();
    marker_ = table.settings().changes.unchanged_marker;
    const bool is_mapped = options_.transform.is_set();
    const auto count = [this, is_mapped](const TextChunk& chunk) {
      ColumnCensus census;
      JsonTokens tokens;
      LineParser parser;
      JsonScanner scanner;
      const auto see = [&](std::string_view line) {
        tokens.clear();
        if (!line.starts_with('{') || !scanner.Start(line) || !scanner.TakeValue({}, tokens) || !scanner.done()) {
          tokens.clear();
          Tokenize(parser.Start(line), {}, tokens);
          parser.CheckEnd();
        }
        census.StartRow();
        for (const JsonToken& member : tokens.front()) {
          SurveyedColumn& column = census.ColumnNamed(member.key);
          if (!marker_.empty() && member.text == marker_) continue;
          SeeJsonValue(member, column.guess);
          if (is_mapped) column.json.See(member, options_.transform.flattening_max_depth);
        }
      };
      ParsedLines lines = ParseLines(chunk, {}, see, [] {});
      return std::pair(std::move(census), std::move(lines));
    };
    ColumnCensus all;
    int64_t rows = 0;
    ParseInOrder(ChunkReader(file_.Open(), file_.name()), options_.run.memory_bytes, count, [&](const auto& counted) {
      rows += std::ssize(counted.second.numbers);
      for (const auto& [number, row] : counted.second.bad) {
        table.Reject(row);
        broken_.push_back(number);
      }
      for (const SurveyedColumn& column : counted.first.columns()) {
        SurveyedColumn& merged = all.ColumnNamed(column.name);
        merged.guess.Merge(column.guess);
        merged.json.Merge(column.json);
        if (merged.json.CountMembers() <= kMaxJsonColumns) continue;
        Fail(ErrorKind::kBadInput, "{}: flattening would make more than {} columns of {}. Flatten fewer levels",
             file_.name(), WithCommas(kMaxJsonColumns), column.name);
      }
      if (all.columns().size() > kMaxJsonColumns) {
        Fail(ErrorKind::kBadInput,
             "{}: its objects have more than {} different keys. Nest those that are data under one key", file_.name(),
             WithCommas(kMaxJsonColumns));
      }
    });
    for (const SurveyedColumn& column : all.columns()) names_.push_back(column.name);
    return {.columns = all.columns(), .is_blank = rows == 0};
  }

  void Read(const Layout& layout, Progress& progress, const Emit& emit) override {
    std::vector<RecordShape::Property> properties;
    properties.reserve(names_.size());
    for (const std::string& name : names_) {
      properties.push_back({.name = name, .rules = TextRules::For(layout.roles[properties.size()])});
    }
    const RecordShape shape(std::move(properties), layout);
    const auto decode = [&](const TextChunk& chunk) {
      RecordDecoder decoder(shape, marker_);
      LineParser parser;
      JsonScanner scanner;
      JsonTokens tokens;
      const auto add = [&](std::string_view line) {
        if (scanner.Start(line) && decoder.TryToScan(scanner)) return decoder.Keep();
        tokens.clear();
        TokenizeRecord(parser.Start(line), tokens);
        decoder.Add(tokens.front(), nullptr);
      };
      ParsedLines lines = ParseLines(chunk, broken_, add, [&] { decoder.TakeBack(); });
      const BatchPtr batch = decoder.Finish(decoder.rows());
      return std::tuple(ChangeBatch{.rows = batch, .unchanged = decoder.unchanged().Finish(*batch)}, std::move(lines),
                        rejects_ ? chunk : TextChunk());
    };
    ChunkReader chunks = ChunkReader(file_.Open(&progress.bytes_read), file_.name())
                             .FittedTo([this] { return std::ssize(names_); }, options_.run.memory_bytes);
    ParseInOrder(std::move(chunks), options_.run.memory_bytes, decode, [&](auto& decoded) {
      auto& [changes, lines, chunk] = decoded;
      for (const auto& [number, row] : lines.bad) table_->Reject(row);
      LineFinder finder(chunk);
      changes.origin = [&](int64_t row) { return AtLine(file_.name(), lines.numbers[row]); };
      changes.raw = [&](int64_t row) { return finder(lines.numbers[row]); };
      emit(std::move(changes));
    });
  }

 private:
  // Gives `take` each line whose number is not among the sorted `left_out`. After a bad one it calls `take_back`.
  ParsedLines ParseLines(const TextChunk& chunk, const std::vector<int64_t>& left_out, const auto& take,
                         const auto& take_back) const {
    ParsedLines parsed;
    for (LineCursor lines(chunk); !lines.done(); lines.Advance()) {
      if (std::ranges::binary_search(left_out, lines.number())) continue;
      const std::optional<BadValue> problem = ProblemOf([&] { take(lines.line()); });
      if (!problem) {
        parsed.numbers.push_back(lines.number());
        continue;
      }
      const std::string origin = AtLine(file_.name(), lines.number());
      if (!rejects_) throw Error(ErrorKind::kBadInput, problem->At(origin));
      if (IsCutOff(lines.line(), chunk)) Fail(ErrorKind::kBadInput, "{}{}", problem->At(origin), kCutOffNote);
      parsed.bad.emplace_back(lines.number(), BadRow{origin, std::string(lines.line()), problem->At(origin)});
      take_back();
    }
    return parsed;
  }

  InputFile& file_;
  const Options& options_;
  Names names_;
  std::string marker_;
  TableSink* table_ = nullptr;
  bool rejects_ = false;
  std::vector<int64_t> broken_;  // The lines that the survey has rejected, as they are no JSON objects.
};

}  // namespace

std::unique_ptr<RowReader> NewJsonLinesReader(InputFile& file, const Options& options) {
  return std::make_unique<JsonLinesReader>(file, options);
}

}  // namespace lakeload
