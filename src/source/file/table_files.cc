#include "source/file/table_files.h"

#include <map>

#include "base/error.h"
#include "base/ids.h"
#include "base/log.h"
#include "columnar/arrays.h"
#include "columnar/cast.h"
#include "columnar/value_text.h"
#include "source/file/row_reader.h"

namespace lakeload {
namespace {

struct SurveyedFile {
  const SourceFile& source;
  std::unique_ptr<RowReader> reader;
  FileSurvey survey;
  std::vector<std::optional<std::string>> folder_values;  // Of the survey's last columns.
};

SurveyedFile SurveyFile(const SourceFile& source, TableSink& table, const Options& options) {
  const Format format = source.found.format;
  SurveyedFile file{source, format == Format::kCsv         ? NewCsvReader(*source.file, options)
                            : format == Format::kJsonLines ? NewJsonLinesReader(*source.file, options)
                                                           : NewColumnarReader(*source.file, format, options)};
  file.survey = file.reader->Survey(table);
  std::vector<SurveyedColumn>& columns = file.survey.columns;
  if (columns.empty()) return file;
  for (const auto& [name, value] : source.found.folder_columns) {
    if (std::ranges::any_of(columns, [&](const SurveyedColumn& own) { return Conform(own.name) == Conform(name); }))
      continue;
    columns.push_back({.name = name});
    if (value) columns.back().guess.SeeField(*value);
    file.folder_values.push_back(value);
  }
  return file;
}

// A column of one row for each of the file's folder values.
arrow::ArrayVector FolderValues(const SurveyedFile& file, const Layout& layout) {
  arrow::ArrayVector values;
  for (const std::optional<std::string>& value : file.folder_values) {
    const size_t index = layout.roles.size() - file.folder_values.size() + values.size();
    const ArrayPtr text = value ? Unwrap(arrow::MakeArrayFromScalar(arrow::StringScalar(*value), 1))
                                : std::make_shared<arrow::NullArray>(1);
    Check(text->ValidateFull(), ErrorKind::kBadInput, file.source.found.path);
    values.push_back(CastExactly(text, *layout.schema->fields()[index], TextRules::For(layout.roles[index]),
                                 [&](int64_t) { return "the folder of " + file.source.found.path; }));
  }
  return values;
}

// Without --table, the files of one table have one name. With it, they may have several, or none.
std::string OwnName(const std::vector<const SourceFile*>& files, const Options& options) {
  const std::string& first = files.front()->found.table;
  const auto agrees = [&](const SourceFile* file) { return !file->found.is_pipe && file->found.table == first; };
  return std::ranges::all_of(files, agrees) ? first : TableName::Parse(options.table.table).name;
}

void WarnOfJsonStrings(const SurveyedColumn& column, const std::string& file) {
  const std::string name = Conform(column.name);
  if (column.guess.has_other_dates()) {
    Warn(
        "{}, column {}: its dates are not of the form 2026-01-31, which makes it a string. Convert them with strptime "
        "in --stream-maps. If it is text, say so with --types {}=string",
        file, column.name, name);
  } else if (column.guess.has_quoted_decimals()) {
    Warn(
        "{0}, column {1}: its numbers are in quotes, which makes it a string. For numbers, give --types "
        "'{2}=decimal(38,6)' or the like. If it is text, say so with --types {2}=string",
        file, column.name, name);
  }
}

bool MayStayInPlace(const SourceFile* source) {
  const FoundFile& found = source->found;
  return found.is_at_destination && found.format == Format::kParquet && WithoutCompression(found.path) == found.path;
}

PlacedFile Place(const SurveyedFile& file, const Layout& layout) {
  const FoundFile& found = file.source.found;
  const SchemaPtr& stored = file.survey.stored;
  PlacedFile placed{
      .file = {.path = found.path,
               .rows = file.survey.rows,
               .bytes = found.entry.bytes,
               .columns = layout.schema->field_names(),
               .in_place = Placement{found.entry.modified_ms, DigestOf(stored->ToString()), stored->field_names()}},
      .stored = stored,
      .landing = layout.schema,
      .may_hold_early_times = file.survey.may_hold_early_times};
  size_t index = 0;
  for (; index < stored->fields().size(); ++index) {
    if (file.survey.columns[index].is_null_free) placed.null_free.push_back(placed.file.columns[index]);
  }
  for (const ArrayPtr& value : FolderValues(file, layout)) {
    placed.file.in_place->constants.push_back(value->IsNull(0) ? std::nullopt : std::optional(ValueText(*value, 0)));
    if (value->IsValid(0)) placed.null_free.push_back(placed.file.columns[index]);
    ++index;
  }
  return placed;
}

void LoadFile(const SurveyedFile& file, const Layout& layout, TableSink& table, LoadSink& sink, Progress& progress) {
  const auto own_count = static_cast<int>(layout.roles.size() - file.folder_values.size());
  const arrow::FieldVector& fields = layout.schema->fields();
  arrow::ScalarVector constants;
  for (const ArrayPtr& value : FolderValues(file, layout)) constants.push_back(Unwrap(value->GetScalar(0)));
  const Layout own{arrow::schema(arrow::FieldVector(fields.begin(), fields.begin() + own_count)), layout.roles};
  file.reader->Read(own, progress, [&](ChangeBatch changes) {
    const int64_t rows = changes.rows->num_rows();
    arrow::ArrayVector columns = changes.rows->columns();
    for (const auto& constant : constants) columns.push_back(Repeated(*constant, rows));
    changes.rows = arrow::RecordBatch::Make(layout.schema, rows, std::move(columns));
    table.Write(changes);
    sink.Tick();
  });
}

}  // namespace

std::vector<Input*> InputsOf(const std::vector<const SourceFile*>& files) {
  std::vector<Input*> inputs;
  for (const SourceFile* file : files) {
    if (file->input() != nullptr) inputs.push_back(file->input());
  }
  return inputs;
}

void ReadTableFiles(const std::string& table_name, const std::vector<const SourceFile*>& files, LoadSink& sink,
                    const Options& options, Progress& progress) {
  TableSink& table = sink.Open({.name = "the files of " + table_name,
                                .table = {std::string(kDefaultSchema), OwnName(files, options)},
                                .inputs = InputsOf(files)});
  std::vector<const SourceFile*> wanted;
  for (const SourceFile* file : files) {
    if (table.Wants(file->input())) {
      wanted.push_back(file);
    } else {
      progress.bytes_read += file->file->bytes();
    }
  }
  progress.step = "finding types";
  std::vector<SurveyedFile> surveyed;
  std::map<std::string, TypeGuess> guesses;
  std::map<std::string, JsonShape> shapes;
  std::map<std::string, TypePtr> stated;  // The first that a file itself gives.
  for (const SourceFile* file : wanted) {
    surveyed.push_back(SurveyFile(*file, table, options));
    for (const SurveyedColumn& column : surveyed.back().survey.columns) {
      guesses[Conform(column.name)].Merge(column.guess);
      shapes[column.name].Merge(column.json);
      if (column.type) stated.emplace(Conform(column.name), column.type);
    }
  }
  std::vector<std::pair<const SurveyedFile*, Layout>> declared;
  for (const SurveyedFile& file : surveyed) {
    const std::string& name = file.source.file->name();
    if (file.survey.is_blank) {
      // Columns made from it could only be strings, and every later file would be held to that.
      Warn("{} has no rows", name);
      file.source.file->Digest();
      continue;
    }
    std::vector<SourceColumn> columns;
    for (const SurveyedColumn& column : file.survey.columns) {
      const bool is_guessed = !column.type && !table.SettledType(column.name);
      const TypePtr guess = is_guessed ? guesses[Conform(column.name)].Result() : column.type;
      if (is_guessed && options.transform.stream_maps.empty()) WarnOfJsonStrings(column, name);
      columns.push_back({column.name, is_guessed && !guess ? stated[Conform(column.name)] : guess});
      columns.back().is_from_text = !column.type;
      if (!column.type && shapes[column.name].has_containers()) columns.back().type = shapes[column.name].Type();
    }
    declared.emplace_back(&file, table.Declare(columns, name));
  }

  if (!wanted.empty() && std::ranges::all_of(wanted, MayStayInPlace)) {
    std::vector<PlacedFile> placed;
    placed.reserve(declared.size());
    for (const auto& [file, layout] : declared) placed.push_back(Place(*file, layout));
    if (table.TakeInPlace(std::move(placed))) return;
  }
  progress.step = "reading";
  for (const auto& [file, layout] : declared) LoadFile(*file, layout, table, sink, progress);
}

}  // namespace lakeload
