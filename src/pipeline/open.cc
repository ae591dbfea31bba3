#include "pipeline/open.h"

#include <filesystem>

#include "base/error.h"
#include "destination/lake/lake.h"
#include "store/local_store.h"

namespace lakeload {

std::string SchemeOf(std::string_view place) {
  const size_t end = place.find("://");
  return end != std::string_view::npos && place.find('/') == end + 1 ? Lower(place.substr(0, end)) : "";
}

std::unique_ptr<Destination> OpenDestination(const Options& options, const StoreWrapper& wrap) {
  if (const std::string scheme = SchemeOf(options.destination); !scheme.empty()) {
    Fail(ErrorKind::kUsage, "{}: is not a kind of destination that lakeload has. Give --dest a folder", scheme);
  }
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(options.destination, ignored);
  if (std::filesystem::exists(status) && !std::filesystem::is_directory(status)) {
    Fail(ErrorKind::kUsage, "the destination {} is a file. Give --dest a folder", options.destination);
  }
  const std::shared_ptr<Store> store = OpenLocalStore(options.destination);
  return OpenLake(wrap ? wrap(store) : store, options.run.memory_bytes);
}

}  // namespace lakeload
