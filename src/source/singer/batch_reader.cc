#include "source/singer/batch_reader.h"

#include <filesystem>
#include <format>

#include "base/log.h"
#include "base/threads.h"
#include "cloud/buckets.h"
#include "columnar/arrays.h"
#include "columnar/cast.h"
#include "columnar/value_text.h"
#include "source/file/row_reader.h"
#include "source/singer/bad_records.h"
#include "source/singer/messages.h"
#include "source/singer/stream_decoder.h"
#include "source/text/bad_lines.h"
#include "source/text/chunks.h"
#include "source/text/input_file.h"
#include "transform/unwanted_table.h"

namespace lakeload {
namespace {

constexpr int64_t kRowsAsJsonAtOnce = 4096;

std::string_view TextOfMember(const JsonToken* object, std::string_view name) {
  const JsonToken* member = object != nullptr ? object->Find(name) : nullptr;
  return member != nullptr && member->kind == JsonKind::kString ? member->text : std::string_view();
}

// Taps on Singer's SDK do not escape the paths in their URLs.
std::string PathOfUrl(std::string_view url) {
  if (cloud::IsBucketUrl(url)) return cloud::PlainUrl(url);
  const size_t scheme_end = url.find("://");
  if (scheme_end == std::string_view::npos || url.find('/') < scheme_end) return std::string(url);
  const std::string scheme = Lower(url.substr(0, scheme_end));
  if (scheme != "file" && scheme != "local")
    throw BadValue(std::format(
        "BATCH files are not read from {}: URLs. Give the tap's batch_config a file:, s3:, abfss: or gs: root",
        Excerpt(scheme)));
  url.remove_prefix(scheme_end + 3);
  return std::string(url.starts_with("localhost/") ? url.substr(9) : url);
}

// Null if it is not there.
std::unique_ptr<InputFile> OpenBatchFile(const std::string& path, arrow::Compression::type compression) {
  const bool is_remote = cloud::IsBucketUrl(path);
  FileTree& tree = is_remote ? cloud::BucketFiles() : LocalFiles();
  const std::optional<FileEntry> entry = tree.Find(path);
  if (!entry || entry->kind != FileEntry::Kind::kFile) return nullptr;
  return is_remote ? std::make_unique<InputFile>(path, tree, *entry, compression)
                   : std::make_unique<InputFile>(path, compression);
}

void DeleteBatchFile(const std::string& path) {
  if (cloud::IsBucketUrl(path)) return DeleteQuietly(*cloud::OpenBucketStore(""), path);
  if (std::error_code failure; !std::filesystem::remove(path, failure) && failure)
    Warn("the BATCH file {} cannot be deleted: {}", path, failure.message());
}

// Types whose values are the same as columns and as JSON.
TypePtr TypeToReadAs(const TypePtr& type) {
  if (!type || type->id() == arrow::Type::BINARY) return arrow::utf8();
  return type->id() == arrow::Type::FLOAT ? arrow::float64() : type;
}

bool IsOnlyForContainers(const JsonToken& property) {
  constexpr uint8_t kAllowed = TypeBit(JsonKind::kObject) | TypeBit(JsonKind::kArray) | TypeBit(JsonKind::kNull);
  const JsonToken* type = property.Find("type");
  return type != nullptr && (TypeBitsOf(*type) & ~kAllowed) == 0;
}

// False, with nothing appended, unless the text is one JSON value.
bool TryToAppendAsJson(std::string_view text, std::string& out) {
  try {
    const JsonDocument wrapped(std::format(R"({{"":{}}})", text));
    if (wrapped.root().CountMembers() != 1) return false;
    AppendJsonText(*wrapped.root().begin(), out);
    return true;
  } catch (const BadValue&) {
    return false;
  }
}

// One file of a BATCH message.
class BatchFile {
 public:
  BatchFile(InputFile& file, const SingerStream& stream, const RecordEnvelope& envelope, LoadSink& sink,
            const Options& options)
      : file_(file), stream_(stream), envelope_(envelope), sink_(sink), options_(options) {}

  void ReadLines() {
    origin_ = RecordOrigin::kBatchOfLines;
    ParseInOrder(
        ChunkReader(file_.Open(), file_.name()), options_.run.memory_bytes,
        [this](const TextChunk& chunk) { return Decode(chunk, LineCursor(chunk)); },
        [this](DecodedLines& lines) { WriteLines(std::move(lines)); });
  }

  void ReadColumns(Format format) {
    const std::unique_ptr<RowReader> reader = NewColumnarReader(file_, format, options_);
    Progress unreported;
    int64_t first_row = 1;
    // The reader rejects nothing, as it knows no table: it keeps the file's own types.
    reader->Read(LayoutOf(reader->Survey(UnwantedTable::Get())), unreported, [&](const ChangeBatch& changes) {
      const auto is_plain = [&](const std::unique_ptr<StreamTable>& table) { return IsPlain(*changes.rows, *table); };
      if (!std::ranges::all_of(stream_.tables(), is_plain) || !TryToWriteAsColumns(*changes.rows, first_row))
        WriteAsJson(*changes.rows, first_row);
      first_row += changes.rows->num_rows();
    });
  }

 private:
  // A chunk's records, up to the first that is bad.
  struct DecodedLines {
    TextChunk chunk;
    std::vector<DecodedRecords> by_table;
    LineCursor rest;
    std::optional<BadValue> problem;
  };

  std::string Where(int64_t number) const {
    return std::format("stream {} in {}, {} {}", stream_.name(), file_.name(),
                       origin_ == RecordOrigin::kBatchOfLines ? "line" : "row", number);
  }

  // The file's own types, under the names of the stream's properties.
  Layout LayoutOf(const FileSurvey& survey) {
    arrow::FieldVector fields;
    for (const SurveyedColumn& column : survey.columns) {
      std::string name = column.name;
      for (const JsonToken& property : stream_.properties()) {
        const bool has_own_column = std::ranges::contains(survey.columns, property.key, &SurveyedColumn::name);
        if (!has_own_column && stream_.properties().Find(name) == nullptr && Conform(property.key) == Conform(name))
          name = property.key;
      }
      if (std::ranges::contains(fields, name, &arrow::Field::name))
        Fail(ErrorKind::kBadInput, "stream {} in {}: two columns stand for {}. Correct the tap", stream_.name(),
             file_.name(), name);
      fields.push_back(arrow::field(name, TypeToReadAs(column.type)));
      const JsonToken* property = stream_.properties().Find(name);
      holds_json_.push_back(fields.back()->type()->id() == arrow::Type::STRING && property != nullptr &&
                            IsOnlyForContainers(*property));
    }
    return {arrow::schema(fields), std::vector(fields.size(), Layout::Role{.cuts_nanoseconds = true})};
  }

  // Whether casting the columns gives what decoding the rows as records would.
  static bool IsPlain(const arrow::RecordBatch& rows, const StreamTable& table) {
    const ArrayPtr markers = rows.GetColumnByName(kDeletedAtProperty);
    if (table.stream().changes_records() || (markers && markers->null_count() < markers->length())) return false;
    return std::ranges::all_of(
        std::views::zip(table.properties(), table.columns().fields()), [&](const auto& property_and_field) {
          const auto& [property, field] = property_and_field;
          const ArrayPtr column = rows.GetColumnByName(property.name);
          if (!column) return !std::ranges::contains(table.sink().rule().key, field->name());
          const bool is_number_as_text =
              field->type()->id() == arrow::Type::STRING && arrow::is_floating(column->type_id());
          return !property.is_time_of_day && !is_number_as_text && !arrow::is_nested(column->type_id()) &&
                 FitOf(*column->type(), *field->type()) != TypeFit::kImpossible;
        });
  }

  // False, with nothing written, if there are rows to reject.
  bool TryToWriteAsColumns(const arrow::RecordBatch& rows, int64_t first_row) {
    const bool rejects = RejectsBadRecords(stream_);
    const int64_t count = rows.num_rows();
    const Origin origin = [&](int64_t row) { return Where(first_row + row); };
    std::vector<DecodedRecords> all;
    for (const std::unique_ptr<StreamTable>& table : stream_.tables()) {
      arrow::ArrayVector columns(table->properties().size());
      std::vector<RowFaults> faults(columns.size());
      ParallelFor(columns.size(), CoreCount(), [&](size_t index) {
        const RecordShape::Property& property = table->properties()[index];
        const ArrayPtr column = rows.GetColumnByName(property.name);
        columns[index] =
            CastExactly(column ? column : std::make_shared<arrow::NullArray>(count), *table->columns().fields()[index],
                        property.rules, origin, rejects ? &faults[index] : nullptr);
      });
      if (!std::ranges::all_of(faults, &RowFaults::empty)) return false;
      DecodedRecords& records = all.emplace_back();
      records.rows = arrow::RecordBatch::Make(arrow::schema(table->columns().fields()), count, std::move(columns));
      records.numbers = std::views::iota(first_row, first_row + count) | std::ranges::to<std::vector>();
      const auto repeated = [&](const JsonToken& value, const TypePtr& type) {
        return Repeated(*Unwrap(ValueOfText(std::string(value.text), arrow::Field("", type))->GetScalar(0)), count);
      };
      records.extracted_at = repeated({}, TimestampType());
      records.versions = repeated(envelope_.version, arrow::int64());
      for (const std::string& name : rows.schema()->field_names()) {
        if (!table->SetsAside(name) && !std::ranges::contains(table->properties(), name, &RecordShape::Property::name))
          records.undeclared.push_back(name);
      }
    }
    Write(all, /*raw=*/nullptr);
    return true;
  }

  void WriteAsJson(const arrow::RecordBatch& rows, int64_t first_row) {
    std::vector<std::optional<DecodedLines>> pieces((rows.num_rows() + kRowsAsJsonAtOnce - 1) / kRowsAsJsonAtOnce);
    ParallelFor(pieces.size(), CoreCount(), [&](size_t piece) {
      const auto offset = static_cast<int64_t>(piece) * kRowsAsJsonAtOnce;
      std::string lines = LinesOf(*rows.Slice(offset, kRowsAsJsonAtOnce));
      const size_t bytes = lines.size();
      TextChunk chunk{.storage = arrow::Buffer::FromString(std::move(lines.append(kJsonPaddingBytes, ' '))),
                      .first_line = first_row + offset};
      chunk.text = std::string_view(*chunk.storage).substr(0, bytes);
      pieces[piece] = Decode(chunk, LineCursor(chunk));
    });
    for (std::optional<DecodedLines>& piece : pieces) WriteLines(*std::move(piece));
  }

  // Columns cannot say that a value is absent, so that is what NULL means in a delete.
  std::string LinesOf(const arrow::RecordBatch& rows) const {
    const ArrayPtr markers = rows.GetColumnByName(kDeletedAtProperty);
    const arrow::ArrayVector& columns = rows.columns();
    std::string lines;
    for (int64_t row = 0; row < rows.num_rows(); ++row) {
      const bool is_delete = markers && markers->IsValid(row) && !ValueText(*markers, row).empty();
      lines += '{';
      for (int index = 0; index < rows.num_columns(); ++index) {
        if (is_delete && columns[index]->IsNull(row)) continue;
        if (lines.back() != '{') lines += ',';
        AppendJsonString(rows.column_name(index), lines);
        lines += ':';
        if (!holds_json_[index] || columns[index]->IsNull(row) ||
            !TryToAppendAsJson(ValueText(*columns[index], row), lines))
          AppendValueJson(*columns[index], row, lines);
      }
      lines += "}\n";
    }
    return lines;
  }

  DecodedLines Decode(const TextChunk& chunk, LineCursor lines) const {
    StreamDecoder decoder(stream_.tables(), origin_);
    LineParser parser;
    JsonScanner scanner;
    std::optional<BadValue> problem = ProblemOf([&] {
      for (; !lines.done(); lines.Advance()) {
        if (scanner.Start(lines.line()) && decoder.TryToScan(scanner) && scanner.done()) {
          decoder.Keep();
        } else {
          decoder.TakeBack();
          decoder.Add(parser.Start(lines.line()));
          parser.CheckEnd();
        }
        decoder.Accept(lines.number(), envelope_);
      }
    });
    return {chunk, decoder.Finish(), lines, std::move(problem)};
  }

  void WriteLines(DecodedLines lines) {
    LineFinder finder(lines.chunk);
    while (lines.problem) {
      const BadRecord bad{lines.rest.line(), lines.rest.number(), Where(lines.rest.number()), *lines.problem};
      if (!RejectsBadRecords(stream_)) throw Error(ErrorKind::kBadInput, bad.problem.At(bad.where));
      if (IsCutOff(bad.line, lines.chunk)) Fail(ErrorKind::kBadInput, "{}{}", bad.problem.At(bad.where), kCutOffNote);
      Write(lines.by_table, std::ref(finder), bad.number);
      RejectLineOfBatch(stream_, bad, origin_, envelope_);
      lines.rest.Advance();
      lines = Decode(lines.chunk, lines.rest);
    }
    Write(lines.by_table, std::ref(finder));
  }

  void Write(const std::vector<DecodedRecords>& by_table, Origin raw,
             int64_t end = std::numeric_limits<int64_t>::max()) {
    const RecordPlaces places{[this](int64_t number) { return Where(number); }, std::move(raw)};
    for (const auto& [table, records] : std::views::zip(stream_.tables(), by_table))
      table->Write(records, 0, end, places);
    // A commit within a file would leave its first rows with no state to cover them.
    sink_.Pause(/*may_commit=*/false);
  }

  InputFile& file_;
  const SingerStream& stream_;
  const RecordEnvelope& envelope_;
  LoadSink& sink_;
  const Options& options_;
  RecordOrigin origin_ = RecordOrigin::kBatchOfColumns;
  std::vector<bool> holds_json_;  // By column: it is text, but its property is an object or an array.
};

}  // namespace

void ReadBatch(const JsonToken& message, const SingerStream& stream, std::optional<int64_t> version, LoadSink& sink,
               const Options& options) {
  const JsonToken* encoding = message.Find("encoding");
  const std::optional<Format> format = EnumNamed<Format>(kFormatNames, TextOfMember(encoding, "format"));
  if (format != Format::kArrow && format != Format::kParquet && format != Format::kJsonLines)
    throw BadValue(
        std::format("the BATCH format \"{}\" is not one of: arrow, parquet, jsonl. Correct the tap's batch_config",
                    Excerpt(TextOfMember(encoding, "format"))));
  // Columnar files are compressed inside.
  const std::string_view compression = format == Format::kJsonLines ? TextOfMember(encoding, "compression") : "";
  if (!compression.empty() && compression != "gzip" && compression != "none")
    throw BadValue(std::format("the BATCH compression \"{}\" is neither gzip nor none. Correct the tap's batch_config",
                               Excerpt(compression)));
  const JsonToken* manifest = message.Find("manifest");
  if (manifest == nullptr || manifest->kind != JsonKind::kArray)
    throw BadValue("the BATCH message has no list as its \"manifest\". Correct the tap");

  if (const JsonToken* own = message.Find("version"); own != nullptr && own->kind != JsonKind::kNull)
    version = VersionOf(message);
  const std::string version_text = version ? std::to_string(*version) : "";
  const RecordEnvelope envelope{
      .version = {.kind = version ? JsonKind::kNumber : JsonKind::kNull, .text = version_text}};
  for (const JsonToken& entry : *manifest) {
    if (entry.kind != JsonKind::kString)
      throw BadValue("an entry of the BATCH manifest is not a string. Correct the tap");
    const bool is_under_root = format != Format::kArrow && !options.singer.batch_root.empty();
    const std::filesystem::path path =
        is_under_root ? PathOfUrl(options.singer.batch_root) / std::filesystem::path(entry.text).filename()
                      : std::filesystem::path(PathOfUrl(entry.text));
    if (!stream.tables().empty()) {
      const std::unique_ptr<InputFile> file =
          OpenBatchFile(path, compression == "gzip" ? arrow::Compression::GZIP : arrow::Compression::UNCOMPRESSED);
      if (!file)
        throw BadValue(std::format(
            "the BATCH file {} is not there. Run the tap again; a file that was loaded may have been cleaned up",
            path.native()));
      BatchFile batch(*file, stream, envelope, sink, options);
      format == Format::kJsonLines ? batch.ReadLines() : batch.ReadColumns(*format);
      file->CheckUnchanged();
    }
    if (format != Format::kArrow || !options.singer.cleans_up_batch_files || stream.is_skipped()) continue;
    sink.AfterCommit([path] { DeleteBatchFile(path); });
  }
}

}  // namespace lakeload
