#include "destination/databricks/staging.h"

#include <filesystem>
#include <numeric>

#include "base/error.h"
#include "base/ids.h"
#include "cloud/buckets.h"
#include "columnar/arrays.h"
#include "columnar/file_series.h"
#include "columnar/partition_values.h"
#include "destination/databricks/changes.h"
#include "destination/databricks/sql_text.h"

namespace lakeload::databricks {
namespace {

// About 20 MB as stored: several uploads overlap, and the warehouse reads several files at once.
constexpr int64_t kStagedFileBytes = 96 << 20;
constexpr std::string_view kNotice =
    "lakeload keeps a table's ledger and staged files here. Without the ledger, rows could land twice.\n";

std::string NoticePath(const std::string& home) { return home + "/README.txt"; }

// Only a label: what must be unique is added to it.
std::string PathLabel(std::string_view text) {
  std::string label(text.substr(0, 100));
  std::ranges::replace_if(label, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '.'; }, '_');
  return label;
}

class FolderStager : public Stager {
 public:
  FolderStager(Store& store, std::string folder, const WriteRule& rule, Names partitions)
      : folder_(std::move(folder)),
        rule_(rule),
        partitions_(std::move(partitions)),
        files_(store,
               {folder_, [number = size_t{0}]() mutable { return StagedFileName(number++); }, rule.key, Codec::kZstd,
                /*folds_here=*/false, kStagedFileBytes}) {}

  void Write(const BatchPtr& rows) override {
    if (rows->num_rows() == 0) return;
    CheckPartitionValues(*rows, partitions_, rule_);
    if (!schema_ || !rows->schema()->Equals(*schema_)) ++part_;
    schema_ = rows->schema();
    std::vector<int64_t> numbers(rows->num_rows());
    std::ranges::iota(numbers, std::exchange(rows_, rows_ + rows->num_rows()));
    arrow::FieldVector fields = schema_->fields();
    arrow::ArrayVector columns = rows->columns();
    fields.push_back(arrow::field(kPartColumn, arrow::int32()));
    columns.push_back(Repeated(arrow::Int32Scalar(part_), rows->num_rows()));
    fields.push_back(arrow::field(kRowColumn, arrow::int64()));
    columns.push_back(NumbersOf<arrow::Int64Array>(std::move(numbers)));
    files_.Write(arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows->num_rows(), std::move(columns)));
  }

  std::vector<StagedFile> Finish() override {
    std::vector<StagedFile> files = files_.Finish();
    for (StagedFile& file : files) {
      file.path = folder_ + "/" + file.path;
      file.columns.resize(file.columns.size() - 2);
    }
    return files;
  }

  int64_t held_bytes() const override { return files_.held_bytes(); }
  void ReleaseMemory() override { files_.ReleaseMemory(); }
  void SetKept(bool kept) override { files_.SetKept(kept); }

 private:
  std::string folder_;
  WriteRule rule_;
  Names partitions_;
  FileSeries files_;
  SchemaPtr schema_;
  int32_t part_ = -1;
  int64_t rows_ = 0;
};

}  // namespace

bool IsLiteralPath(std::string_view path) {
  if (cloud::IsBucketUrl(path)) path.remove_prefix(path.find(':') + 1);
  return std::ranges::none_of(
      path, [](unsigned char c) { return c < ' ' || std::string_view("\\*?[]{},:#%").contains(static_cast<char>(c)); });
}

StagingPlace StagingPlace::For(const Catalog& catalog, const Names& schema) {
  const DatabricksOptions& options = catalog.options().databricks;
  std::string given = options.staging.substr(0, options.staging.find_last_not_of('/') + 1);
  if (given.starts_with("dbfs:/Volumes/")) given.erase(0, 5);
  StagingPlace place{.root = std::format("/Volumes/{}/{}", Join(schema, "/"), options.default_volume)};
  if (cloud::IsBucketUrl(given)) {
    place.bucket_url = cloud::OpenBucketStore(given)->Locate("");
    place.root = std::format("{}/{}", place.bucket_url, Listed(schema, PathLabel, "/"));
  } else if (const Names parts = Split(given, '.'); parts.size() == 3 && !given.contains('/')) {
    place.root = "/Volumes/" + Lower(Join(parts, "/"));
  } else if (IsVolumePath(given)) {
    place.root = std::filesystem::path(given).lexically_normal();
  } else if (!options.staging.empty()) {
    Fail(ErrorKind::kUsage,
         "--staging must be /Volumes/CATALOG/SCHEMA/VOLUME, CATALOG.SCHEMA.VOLUME, or an s3://, abfss:// or gs:// URL");
  }
  if (place.bucket_url.empty()) VolumeOf(place.root);
  if (!IsLiteralPath(place.root)) {
    Fail(ErrorKind::kUsage,
         "a warehouse would read the staging path {} as a pattern. Name a plainer one with --staging", place.root);
  }
  return place;
}

std::string StagingPlace::CreateVolumeStatement() const {
  return "CREATE VOLUME IF NOT EXISTS " + QuotePath(VolumeOf(root));
}

Names StagingPlace::LocationStatements(const std::string& principal) const {
  const std::string name = "lakeload" + Conform(bucket_url.substr(bucket_url.find("://")));
  return {std::format("-- Name a storage credential that can reach the bucket, or grant on a location that covers it.\n"
                      "CREATE EXTERNAL LOCATION IF NOT EXISTS {} URL {} WITH (STORAGE CREDENTIAL `your_credential`)",
                      QuoteName(name), QuoteString(bucket_url)),
          GrantStatement("READ FILES", "EXTERNAL LOCATION", {name}, principal)};
}

std::string StagingPlace::HomeOf(const Names& table) const {
  return std::format("{}/lakeload/{}", root, Listed(table, PathLabel, "."));
}

std::string ObstacleToQuery(Catalog& catalog, const std::string& sql) {
  const Statement read = catalog.warehouse().Try(sql);
  if (read.succeeded()) return "";
  if (read.state != Statement::State::kFailed) catalog.warehouse().FailFrom(read, "read in a bucket");
  const std::string_view reason = Trim(read.message);
  return reason.empty() ? "it gives no reason" : std::string(FirstCodePoints(reason.substr(0, reason.find('\n')), 300));
}

std::string ObstacleToReadingText(Catalog& catalog, const std::string& url) {
  return ObstacleToQuery(catalog, std::format("SELECT 1 FROM text.{} LIMIT 1", QuoteName(url)));
}

void RequireHome(Catalog& catalog, const Names& table, const std::string& home) {
  if (catalog.store().Get(NoticePath(home))) return;
  Fail(ErrorKind::kCorrupt,
       "the ledger of {} was in {}, which is gone. Without it rows could land twice, so restore it, or start a new one "
       "with:\nALTER TABLE {} UNSET TBLPROPERTIES ({});\n",
       Join(table, "."), home, QuotePath(table), QuoteString(kHomeProperty));
}

void OpenHome(Catalog& catalog, const Names& table, const std::string& home, bool must_exist) {
  if (must_exist) RequireHome(catalog, table, home);
  try {
    catalog.store().Put(NoticePath(home), kNotice);
  } catch (const NoSuchVolume&) {
    const StagingPlace place = StagingPlace::For(catalog, ParentOf(table));
    catalog.Create(place.CreateVolumeStatement(), VolumeOf(place.root));
    catalog.store().Put(NoticePath(home), kNotice);
  }
  if (must_exist || !cloud::IsBucketUrl(home)) return;
  if (const std::string obstacle = ObstacleToReadingText(catalog, NoticePath(home)); !obstacle.empty()) {
    Fail(ErrorKind::kDenied, "the warehouse cannot read what is staged in {} ({}). An admin must run:\n{};\n", home,
         obstacle,
         Join(StagingPlace::For(catalog, ParentOf(table)).LocationStatements(catalog.workspace().Principal()), ";\n"));
  }
}

std::string NewLoadFolder(const std::string& home, const std::string& load_id) {
  return std::format("{}/load-{}-{}", StagedFolder(home), PathLabel(load_id), NewUuid());
}

std::string StagedFileName(size_t number) { return std::format("part-{:05}.parquet", number); }

std::unique_ptr<Stager> NewFolderStager(Store& store, const std::string& folder, const WriteRule& rule,
                                        Names partitions) {
  return std::make_unique<FolderStager>(store, folder, rule, std::move(partitions));
}

}  // namespace lakeload::databricks
