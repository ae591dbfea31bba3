#include "delta/last_checkpoint.h"

#include "base/json.h"
#include "base/number_text.h"

namespace lakeload::delta {
namespace {

constexpr const char* kPointerName = "/_last_checkpoint";
// Hadoop would hold a new pointer against the checksum that it keeps of the old one.
constexpr const char* kPointerChecksumName = "/._last_checkpoint.crc";

}  // namespace

std::optional<int64_t> ReadLastCheckpoint(Store& store, const std::string& log_folder) {
  const Json pointer =
      Json::parse(store.Get(log_folder + kPointerName).value_or(""), nullptr, /*allow_exceptions=*/false);
  const Json version = MemberOr(pointer, "version", Json());
  return version.is_number() ? IntegerOf<int64_t>(Dump(version)) : std::nullopt;
}

void WriteLastCheckpoint(Store& store, const std::string& log_folder, int64_t version, int64_t actions) {
  store.Delete(log_folder + kPointerChecksumName);
  store.Put(log_folder + kPointerName, Dump({{"version", version}, {"size", actions}}));
}

void DeleteLastCheckpoint(Store& store, const std::string& log_folder) {
  store.Delete(log_folder + kPointerChecksumName);
  store.Delete(log_folder + kPointerName);
}

}  // namespace lakeload::delta
