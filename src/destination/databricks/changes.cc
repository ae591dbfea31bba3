#include "destination/databricks/changes.h"

#include <filesystem>

#include "destination/databricks/sql_text.h"

namespace lakeload::databricks {
namespace {

constexpr size_t kMaxListedFiles = 1000;
constexpr const char* kLoadIdColumn = "_load_id";
constexpr const char* kAttemptColumn = "_lakeload_attempt";

std::string FolderOf(const StagedFile& file) { return std::filesystem::path(file.path).parent_path(); }
std::string NameOf(const StagedFile& file) { return std::filesystem::path(file.path).filename(); }

bool AreReadAlike(const StagedFile& a, const StagedFile& b) {
  if (a.columns != b.columns || FolderOf(a) != FolderOf(b)) return false;
  return !a.in_place || (a.in_place->layout == b.in_place->layout && a.in_place->constants == b.in_place->constants);
}

// Files in place are ordered by `_metadata.file_name`, which Spark gives percent-encoded.
bool SharePart(const StagedFile& a, const StagedFile& b) {
  const auto is_plain = [](const std::string& name) { return PercentEncode(name) == name; };
  return AreReadAlike(a, b) && (!a.in_place || (is_plain(NameOf(a)) && is_plain(NameOf(b)) && NameOf(a) < NameOf(b)));
}

std::string NameGlob(std::span<const StagedFile> files) {
  return files.size() == 1 ? NameOf(files[0]) : "{" + Listed(files, NameOf, ",") + "}";
}

// The select list that gives each column from `value_of(name)`, cast to its type.
std::string CastList(const arrow::FieldVector& columns,
                     const std::function<std::string(const std::string&)>& value_of) {
  return Listed(columns, [&](const FieldPtr& field) {
    return std::format("CAST({} AS {}) AS {}", value_of(field->name()), SqlType(*field->type()),
                       QuoteName(field->name()));
  });
}

std::string ValueInFile(const StagedFile& file, const std::string& column) {
  const size_t index = std::ranges::find(file.columns, column) - file.columns.begin();
  if (index == file.columns.size()) return "NULL";
  if (!file.in_place) return QuoteName(column);
  const Names& stored = file.in_place->stored_names;
  return index < stored.size()
             ? QuoteName(stored[index])
             : file.in_place->constants.at(index - stored.size()).transform(QuoteString).value_or("NULL");
}

std::string Bookkeeping(const std::string& part, std::string_view file, std::string_view row) {
  return std::format("{} AS {}, {} AS {}, {} AS {}", part, kPartColumn, file, kFileColumn, row, kRowColumn);
}

std::string BookkeepingOf(const StagedFile& file, const std::string& part) {
  return file.in_place ? Bookkeeping(part, "_metadata.file_name", "_metadata.row_index")
                       : Bookkeeping(part, "''", kRowColumn);
}

std::string NoRows(const arrow::FieldVector& columns) {
  return std::format("SELECT {}, {}", CastList(columns, [](const std::string&) { return "NULL"; }),
                     Bookkeeping("0", "''", "0L"));
}

std::string UnionOf(const Names& queries, const arrow::FieldVector& columns) {
  return queries.empty() ? NoRows(columns) + " WHERE false" : Join(queries, "\nUNION ALL\n");
}

// Columns that were declared but that no row has are left out, so that an update leaves them alone.
Changes ShapeOf(const Manifest& load, std::vector<Names> parts) {
  Changes changes{.parts = std::move(parts)};
  for (const FieldPtr& field : StagedFields(load)) {
    const auto has_it = [&](const Names& part) { return std::ranges::contains(part, field->name()); };
    if (changes.parts.empty() || std::ranges::any_of(changes.parts, has_it)) changes.columns.push_back(field);
  }
  return changes;
}

Changes ShapeOfFiles(const Manifest& load) {
  std::vector<Names> parts;
  for (const std::span<const StagedFile> part : PartsOf(load.files)) parts.push_back(part[0].columns);
  return ShapeOf(load, std::move(parts));
}

std::string Copy(const Manifest& load, const std::string& table, const std::string& leading_columns) {
  const StagedFile& first = load.files.at(0);
  const Changes shape = ShapeOfFiles(load);
  const std::string columns = CastList(shape.columns, [&](const std::string& name) {
    return first.in_place ? ValueInFile(first, name) : QuoteName(name);
  });
  const std::string files =
      load.files.size() > kMaxListedFiles
          ? "PATTERN = " + QuoteString(NameGlob(load.files))
          : std::format("FILES = ({})",
                        Listed(load.files, [](const StagedFile& file) { return QuoteString(NameOf(file)); }));
  // The reader's mergeSchema takes the columns from every file; the copy's would let them change the table.
  return std::format(
      "COPY INTO {}\nFROM (SELECT {}{} FROM {})\nFILEFORMAT = PARQUET\n{}\nFORMAT_OPTIONS ('ignoreMissingFiles' = "
      "'false'{})\nCOPY_OPTIONS ('mergeSchema' = 'false')",
      table, leading_columns, columns, QuoteString(FolderOf(first)), files,
      !first.in_place && shape.parts.size() > 1 ? ", 'mergeSchema' = 'true'" : "");
}

}  // namespace

std::vector<std::span<const StagedFile>> PartsOf(const std::vector<StagedFile>& files) {
  std::vector<std::span<const StagedFile>> parts;
  for (const auto part : files | std::views::chunk_by(SharePart)) parts.emplace_back(part.begin(), part.end());
  return parts;
}

Changes ChangesInFiles(const Manifest& load) {
  Changes changes = ShapeOfFiles(load);
  Names queries;
  for (const std::span<const StagedFile> part : PartsOf(load.files)) {
    const std::string columns =
        CastList(changes.columns, [&](const std::string& name) { return ValueInFile(part[0], name); });
    queries.push_back(std::format("SELECT {}, {}\nFROM parquet.{}", columns,
                                  BookkeepingOf(part[0], std::to_string(queries.size())),
                                  QuoteName(FolderOf(part[0]) + "/" + NameGlob(part))));
  }
  changes.query = UnionOf(queries, changes.columns);
  return changes;
}

Changes ChangesInTable(const Manifest& load, const std::string& table, const std::string& filter) {
  Changes changes = ShapeOfFiles(load);
  changes.query = std::format("SELECT {}, {}, {}, {}\nFROM {} WHERE {}", CastList(changes.columns, QuoteName),
                              kPartColumn, kFileColumn, kRowColumn, table, filter);
  return changes;
}

Changes ChangesWrittenOut(const Manifest& load, const std::vector<BatchPtr>& rows, int part, int64_t first_row) {
  const auto same_columns = [](const BatchPtr& a, const BatchPtr& b) { return a->schema()->Equals(*b->schema()); };
  auto runs = rows | std::views::chunk_by(same_columns);
  std::vector<Names> parts;
  for (const auto run : runs) parts.push_back(run.front()->schema()->field_names());
  Changes changes = ShapeOf(load, std::move(parts));
  Names queries;
  for (const auto run : runs) {
    const arrow::Schema& schema = *run.front()->schema();
    Names tuples;
    for (const BatchPtr& batch : run) {
      for (int64_t row = 0; row < batch->num_rows(); ++row) {
        tuples.push_back(std::format("({}L, {})", first_row++, Listed(batch->columns(), [&](const ArrayPtr& column) {
                                       return LiteralOf(*column, row);
                                     })));
      }
    }
    const std::string columns = Listed(changes.columns, [&](const FieldPtr& field) {
      const int index = schema.GetFieldIndex(field->name());
      return ReadLiteral(index < 0 ? "NULL" : std::format("c{}", index), *field->type()) + " AS " +
             QuoteName(field->name());
    });
    queries.push_back(std::format(
        "SELECT {}, {}\nFROM VALUES\n{}\nAS written(number, {})", columns,
        Bookkeeping(std::to_string(part++), "''", "number"), Join(tuples, ",\n"),
        Listed(std::views::iota(0, schema.num_fields()), [](int index) { return std::format("c{}", index); })));
  }
  changes.query = UnionOf(queries, changes.columns);
  return changes;
}

Changes Guarded(Changes changes, int64_t rows, const std::string& fence) {
  if (fence.empty()) return changes;
  // The fence has one row, so the test is made once even when there are no changes.
  const std::string complaint =
      QuoteString(std::format("the load's source does not hold the {} that were sealed", Counted(rows, "row")));
  changes.query = std::format(
      "{0}\nUNION ALL\n{1}\nFROM parquet.{2}\nWHERE CASE WHEN (SELECT count(*) FROM ({0})) = {3} THEN false ELSE "
      "raise_error({4}) END",
      changes.query, NoRows(changes.columns), QuoteName(fence), rows, complaint);
  return changes;
}

// Plain equality and bounds let the warehouse skip files, so they are used where the statistics show them to be safe.
std::string KeysMatch(const Manifest& load, const std::function<std::string(const std::string&)>& of_source) {
  std::vector<Json> statistics;
  statistics.reserve(load.files.size());
  for (const StagedFile& file : load.files)
    statistics.push_back(Json::parse(file.statistics, nullptr, /*allow_exceptions=*/false));
  // A fold that sweeps has a source row for stored keys too.
  if (load.rule.fold && load.sweeps()) statistics.clear();
  const auto column_matches = [&](const std::string& name) {
    const auto all = [&](const char* kind) {
      return statistics | std::views::transform([&](const Json& file) {
               return MemberOr(MemberOr(file, kind, Json()), name.c_str(), Json());
             }) |
             std::ranges::to<std::vector<Json>>();
    };
    const std::string target = OfTarget(name);
    if (statistics.empty() || !std::ranges::all_of(all("nullCount"), [](const Json& count) { return count == 0; }))
      return target + " <=> " + of_source(name);
    std::string match = target + " = " + of_source(name);
    if (!arrow::is_integer(load.columns->GetFieldByName(name)->type()->id())) return match;
    const auto as_bigint = [](const Json& bound) { return bound.get<int64_t>(); };
    return std::format("{} AND {} BETWEEN {} AND {}", match, target,
                       std::ranges::min(all("minValues") | std::views::transform(as_bigint)),
                       std::ranges::max(all("maxValues") | std::views::transform(as_bigint)));
  };
  return Listed(load.rule.key, column_matches, " AND ");
}

std::string ObstacleToOneCopy(const std::vector<StagedFile>& files) {
  const auto other =
      std::ranges::find_if_not(files, [&](const StagedFile& file) { return AreReadAlike(files[0], file); });
  return other == files.end()
             ? ""
             : std::format("{} differs from {} in its folder or its columns, and one COPY INTO cannot read both",
                           other->path, files[0].path);
}

std::string CopyStatement(const Manifest& load, const std::string& table) { return Copy(load, table, ""); }

// They come first, where Delta keeps statistics.
arrow::FieldVector LandingColumns() {
  return {arrow::field(kLoadIdColumn, arrow::utf8()), arrow::field(kAttemptColumn, arrow::utf8()),
          arrow::field(kPartColumn, arrow::int32()), arrow::field(kFileColumn, arrow::utf8()),
          arrow::field(kRowColumn, arrow::int64())};
}

arrow::FieldVector LandingFields(const Manifest& load) {
  arrow::FieldVector fields = LandingColumns();
  std::ranges::copy(StagedFields(load), std::back_inserter(fields));
  return fields;
}

std::string CopyToLanding(const Manifest& load, const std::string& table) {
  const StagedFile& first = load.files.at(0);
  return Copy(
      load, table,
      std::format("{} AS {}, {} AS {}, {}, ", QuoteString(load.load_id), kLoadIdColumn, QuoteString(load.attempt),
                  kAttemptColumn, BookkeepingOf(first, first.in_place ? "0" : kPartColumn)));
}

std::string RefillLanding(const Manifest& load, const std::string& table, const Names& columns) {
  const Changes changes = ChangesInFiles(load);
  const std::string values = Listed(columns, [&](const std::string& name) -> std::string {
    if (name == kLoadIdColumn || name == kAttemptColumn)
      return QuoteString(name == kLoadIdColumn ? load.load_id : load.attempt) + " AS " + name;
    return (name.starts_with(kReservedPrefix) || FindField(changes.columns, name) ? "" : "NULL AS ") + QuoteName(name);
  });
  return std::format("INSERT INTO {} REPLACE WHERE {}\nSELECT {} FROM (\n{}\n)", table, LandingFilter(load), values,
                     changes.query);
}

// A load id can come twice, with --force.
std::string LandingFilter(const Manifest& load) {
  return std::format("{} = {} AND {} = {}", kLoadIdColumn, QuoteString(load.load_id), kAttemptColumn,
                     QuoteString(load.attempt));
}

}  // namespace lakeload::databricks
