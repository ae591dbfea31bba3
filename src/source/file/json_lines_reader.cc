#include <algorithm>
#include <map>
#include <mutex>

#include "base/error.h"
#include "json/parser.h"
#include "json/record_decoder.h"
#include "source/file/json_census.h"
#include "source/file/row_reader.h"
#include "source/text/bad_lines.h"
#include "source/text/chunks.h"

namespace lakeload {
namespace {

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
    std::mutex table_mutex;
    std::map<std::string, bool> settled;  // Every chunk asks, and the table is slow to answer for many columns.
    const JsonCensus::Settings settings{
        .unchanged_marker = marker_,
        .shape_depth = options_.transform.is_set() ? std::optional<int64_t>(options_.transform.flattening_max_depth)
                                                   : std::nullopt,
        .is_settled = [&](const std::string& name) {
          const std::scoped_lock lock(table_mutex);
          const auto [known, is_new] = settled.try_emplace(name);
          if (is_new) known->second = table.SettledType(name) != nullptr;
          return known->second;
        }};
    const auto count = [&](const TextChunk& chunk) {
      JsonCensus census(settings);
      ParsedLines lines = ParseLines(chunk, {}, [&](std::string_view line) { census.See(line); }, [] {});
      return std::pair(census.columns(), std::move(lines));
    };
    JsonCensus all(settings);
    int64_t rows = 0;
    ParseInOrder(ChunkReader(file_.Open(), file_.name()), options_.run.memory_bytes, count, [&](const auto& counted) {
      rows += std::ssize(counted.second.numbers);
      for (const auto& [number, row] : counted.second.bad) {
        const std::scoped_lock lock(table_mutex);
        table.Reject(row);
        broken_.push_back(number);
      }
      for (const SurveyedColumn& column : counted.first) {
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
