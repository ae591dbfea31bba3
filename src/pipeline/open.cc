#include "pipeline/open.h"

#include <filesystem>

#include "base/error.h"
#include "cloud/buckets.h"
#include "destination/databricks/databricks.h"
#include "destination/lake/lake.h"
#include "store/local_store.h"

namespace lakeload {

std::string SchemeOf(std::string_view place) {
  const size_t end = place.find("://");
  return end != std::string_view::npos && place.find('/') == end + 1 ? Lower(place.substr(0, end)) : "";
}

std::unique_ptr<Destination> OpenDestination(const Options& options, const StoreWrapper& wrap) {
  const std::string scheme = SchemeOf(Trim(options.destination));
  if (scheme == "databricks" || scheme == "jdbc:databricks") return databricks::Open(options, wrap);
  const bool is_bucket = cloud::IsBucketUrl(options.destination);
  if ((!scheme.empty() && !is_bucket) || options.destination.starts_with("databricks:") ||
      options.destination.starts_with("jdbc:")) {
    Fail(ErrorKind::kUsage,
         "{}: is not a kind of destination that lakeload has. Give --dest a folder, an s3://, abfss:// or gs:// URL, "
         "databricks://HOST/CATALOG or jdbc:databricks://HOST;...",
         scheme.empty() ? "this" : scheme);
  }
  // It would otherwise become a folder of that name.
  if (!is_bucket && std::ranges::any_of(Names{"s3:", "abfss:", "gs:"}, [&](const std::string& start) {
        return options.destination.starts_with(start);
      }))
    Fail(ErrorKind::kUsage, "the URL of a bucket has two slashes, as in s3://BUCKET/PATH. Check --dest");
  const std::shared_ptr<Store> store =
      is_bucket ? cloud::OpenBucketStore(options.destination) : OpenLocalStore(options.destination);
  for (const auto& [flag, is_given] :
       {std::pair("--landing-table", !options.table.landing_table.empty()),
        std::pair("--staging", !options.databricks.staging.empty()),
        std::pair("--warehouse", !options.databricks.warehouse.empty()),
        std::pair("--profile", !options.databricks.profile.empty()),
        std::pair("--retain-dropped", options.databricks.retain_dropped_days.has_value())}) {
    if (is_given)
      Fail(ErrorKind::kUsage, "{} is for Databricks, but the destination is the folder {}. Check --dest", flag,
           options.destination);
  }
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(options.destination, ignored);
  if (std::filesystem::exists(status) && !std::filesystem::is_directory(status)) {
    Fail(ErrorKind::kUsage, "the destination {} is a file. Give --dest a folder", options.destination);
  }
  return OpenLake(wrap ? wrap(store) : store, options.run.memory_bytes);
}

}  // namespace lakeload
