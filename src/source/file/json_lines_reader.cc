#include <unordered_map>

#include "base/error.h"
#include "json/parser.h"
#include "json/record_decoder.h"
#include "source/file/row_reader.h"
#include "source/text/chunks.h"

namespace lakeload {
namespace {

// Objects that use ids as keys would otherwise make a column of each.
constexpr size_t kMaxJsonColumns = 10'000;

// Columns in the order in which they first appear.
class ColumnCensus {
 public:
  SurveyedColumn& ColumnNamed(std::string_view name) {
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

class JsonLinesReader : public RowReader {
 public:
  JsonLinesReader(InputFile& file, const Options& options) : file_(file), options_(options) {}

  // Any line can bring a new column, so the file is always read through.
  FileSurvey Survey(TableSink& table) override {
    marker_ = table.settings().changes.unchanged_marker;
    const bool is_mapped = options_.transform.is_set();
    const auto count = [this, is_mapped](const TextChunk& chunk) {
      ColumnCensus census;
      JsonTokens tokens;
      const int64_t rows = ForEachObject(chunk, [&](ondemand::object object, int64_t /*line*/) {
        tokens.clear();
        Tokenize(object, {}, tokens);
        census.StartRow();
        for (const JsonToken& member : tokens.front()) {
          SurveyedColumn& column = census.ColumnNamed(member.key);
          if (!marker_.empty() && member.text == marker_) continue;
          SeeJsonValue(member, column.guess);
          if (is_mapped) column.json.See(member, options_.transform.flattening_max_depth);
        }
      });
      return std::pair(std::move(census), rows);
    };
    ColumnCensus all;
    int64_t rows = 0;
    ParseInOrder(ChunkReader(file_.Open(), file_.name()), options_.run.memory_bytes, count, [&](const auto& counted) {
      rows += counted.second;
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
      std::vector<int64_t> lines;
      const int64_t rows = ForEachObject(chunk, [&](ondemand::object object, int64_t line) {
        decoder.Add(object);
        lines.push_back(line);
      });
      const BatchPtr batch = decoder.Finish(rows);
      return std::pair(ChangeBatch{.rows = batch, .unchanged = decoder.unchanged().Finish(*batch)}, std::move(lines));
    };
    ParseInOrder(ChunkReader(file_.Open(&progress.bytes_read), file_.name()), options_.run.memory_bytes, decode,
                 [&](auto& changes_and_lines) {
                   auto& [changes, lines] = changes_and_lines;
                   changes.origin = [&](int64_t row) { return AtLine(file_.name(), lines[row]); };
                   emit(std::move(changes));
                 });
  }

 private:
  // Returns the number of objects.
  int64_t ForEachObject(const TextChunk& chunk, const std::function<void(ondemand::object, int64_t line)>& take) const {
    LineParser parser;
    LineCursor lines(chunk);
    int64_t count = 0;
    try {
      for (; !lines.done(); lines.Advance(), ++count) {
        take(parser.Start(lines.line()), lines.number());
        parser.CheckEnd();
      }
    } catch (const simdjson::simdjson_error& error) {
      throw Error(ErrorKind::kBadInput, ExplainSyntax(error).At(AtLine(file_.name(), lines.number())));
    } catch (const BadValue& problem) {
      throw Error(ErrorKind::kBadInput, problem.At(AtLine(file_.name(), lines.number())));
    }
    return count;
  }

  InputFile& file_;
  const Options& options_;
  Names names_;
  std::string marker_;
};

}  // namespace

std::unique_ptr<RowReader> NewJsonLinesReader(InputFile& file, const Options& options) {
  return std::make_unique<JsonLinesReader>(file, options);
}

}  // namespace lakeload
