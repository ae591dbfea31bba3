#include "destination/databricks/in_place.h"

#include <filesystem>
#include <map>

#include "cloud/buckets.h"
#include "destination/databricks/changes.h"
#include "destination/databricks/sql_text.h"
#include "destination/databricks/staging.h"

namespace lakeload::databricks {
namespace {

// The digits before the point that an exact number may have.
int WholeDigits(const arrow::DataType& type) {
  if (type.id() == arrow::Type::DECIMAL128)
    return static_cast<const arrow::DecimalType&>(type).precision() -
           static_cast<const arrow::DecimalType&>(type).scale();
  return type.byte_width() == 8 ? 19 : type.byte_width() * 5 / 2 + (type.byte_width() == 1 ? 1 : 0);
}

int Places(const arrow::DataType& type) {
  return type.id() == arrow::Type::DECIMAL128 ? static_cast<const arrow::DecimalType&>(type).scale() : 0;
}

// Whether Spark reads the Parquet type as StorableType has it.
bool IsReadAlike(const arrow::DataType& stored, bool is_nested) {
  switch (stored.id()) {
    case arrow::Type::TIMESTAMP: {
      // Inside a struct, a time with no zone may be an INT96, which Spark takes for an instant.
      const auto& time = static_cast<const arrow::TimestampType&>(stored);
      return time.unit() != arrow::TimeUnit::NANO && !(is_nested && time.timezone().empty());
    }
    case arrow::Type::DICTIONARY:
      return IsReadAlike(*static_cast<const arrow::DictionaryType&>(stored).value_type(), is_nested);
    case arrow::Type::NA:
    case arrow::Type::TIME32:
    case arrow::Type::TIME64:
    case arrow::Type::DURATION:
    case arrow::Type::HALF_FLOAT:
    case arrow::Type::EXTENSION:
    case arrow::Type::DECIMAL256:
      return false;
    default:
      return std::ranges::all_of(stored.fields(),
                                 [](const FieldPtr& field) { return IsReadAlike(*field->type(), true); });
  }
}

// A warehouse's CAST rounds and cuts without a word, so it is trusted only where every value fits.
bool CastKeepsEveryValue(const arrow::DataType& from, const arrow::DataType& to) {
  if (TypeName(from) == TypeName(to)) return true;
  if (from.id() == arrow::Type::FLOAT) return to.id() == arrow::Type::DOUBLE;
  if (arrow::is_integer(from.id()) && arrow::is_integer(to.id())) return from.byte_width() <= to.byte_width();
  const bool is_exact = arrow::is_integer(from.id()) || from.id() == arrow::Type::DECIMAL128;
  return is_exact && to.id() == arrow::Type::DECIMAL128 && WholeDigits(from) <= WholeDigits(to) &&
         Places(from) <= Places(to);
}

std::string ObstacleIn(const PlacedFile& placed) {
  const std::string name = std::filesystem::path(placed.file.path).filename();
  if (!IsLiteralPath(placed.file.path) || name.starts_with('_') || name.starts_with('.'))
    return "a warehouse would not take the path " + placed.file.path + " literally";
  if (placed.may_hold_early_times)
    return placed.file.path + " holds times before 1900, which a warehouse may read in another calendar";
  for (const FieldPtr& column : placed.landing->fields()) {
    if (MaxLengthOf(*column)) return "each value of column " + column->name() + " must be checked to fit its length";
  }
  for (int index = 0; index < placed.stored->num_fields(); ++index) {
    const arrow::Field& stored = *placed.stored->field(index);
    const arrow::DataType& column = *placed.landing->field(index)->type();
    if (stored.name().contains("${") || EqualsIgnoringCase(stored.name(), "_metadata") ||
        FindField(placed.stored->fields(), stored.name()).get() != &stored)
      return "a statement cannot name their column " + stored.name();
    if (!IsReadAlike(*stored.type(), false) || !CastKeepsEveryValue(*StorableType(*stored.type()), column)) {
      return std::format("column {} of {} is {}, and each value must be checked to fit {}", stored.name(),
                         placed.file.path, TypeName(*stored.type()), TypeName(column));
    }
  }
  return "";
}

}  // namespace

std::string ObstacleToReadingInPlace(const std::vector<PlacedFile>& files, const WriteRule& rule, bool paths_are_new) {
  std::vector<StagedFile> with_rows;
  for (const PlacedFile& placed : files) {
    if (placed.file.rows == 0) continue;
    if (std::string obstacle = ObstacleIn(placed); !obstacle.empty()) return obstacle;
    with_rows.push_back(placed.file);
  }
  if (rule.mode != Mode::kAppend && rule.landing_table.empty()) return "";
  if (!paths_are_new) return "COPY INTO would skip a path that it has loaded before";
  if (std::string obstacle = ObstacleToOneCopy(with_rows); !obstacle.empty()) return obstacle;
  return !rule.key.empty() && PartsOf(with_rows).size() > 1
             ? "their names would not keep them in order in the landing table"
             : "";
}

std::string ObstacleToReaching(Catalog& catalog, const std::vector<PlacedFile>& files) {
  std::map<std::string, std::string> queries;  // One a folder.
  for (const PlacedFile& placed : files) {
    const std::string& path = placed.file.path;
    if (placed.file.rows > 0 && cloud::IsBucketUrl(path))
      queries.emplace(path.substr(0, path.rfind('/')), "SELECT 1 FROM parquet." + QuoteName(path));
  }
  if (queries.empty()) return "";
  const std::string obstacle = ObstacleToQuery(
      catalog, Join(queries | std::views::values | std::ranges::to<Names>(), "\nUNION ALL ") + " LIMIT 1");
  return obstacle.empty() ? "" : std::format("the warehouse cannot read them ({})", obstacle);
}

std::string FirstChangedFile(FileTree& tree, const Manifest& load) {
  std::map<std::string, std::map<std::string, FileEntry>> folders;
  for (const StagedFile& file : load.files) {
    const std::filesystem::path path = file.path;
    const auto [folder, is_new] = folders.try_emplace(path.parent_path());
    if (is_new) {
      for (const FileEntry& entry : tree.List(folder->first)) folder->second[entry.name] = entry;
    }
    const FileEntry& now = folder->second[path.filename()];
    if (now.bytes != file.bytes || (file.in_place && now.modified_ms != file.in_place->modified_ms)) return file.path;
  }
  return "";
}

}  // namespace lakeload::databricks
