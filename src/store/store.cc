#include "store/store.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"

namespace lakeload {

Names Store::ListAfter(const std::string& folder, const std::string& name) {
  Names names = List(folder);
  names.erase(names.begin(), std::ranges::upper_bound(names, name));
  return names;
}

std::vector<Store::Object> Store::Walk(const std::string& folder) {
  Fail(ErrorKind::kRefused, "the ages of the files in {} cannot be told", Locate(folder));
}

bool Claim(Store& store, const std::string& path, std::string_view bytes) {
  Backoff backoff(5, std::chrono::milliseconds(20), std::chrono::seconds(1));
  do {
    if (store.PutIfAbsent(path, bytes) == PutOutcome::kCreated) return true;
    // Even "already exists" can be the echo of our own earlier attempt.
    if (const std::optional<std::string> stored = store.Get(path)) return *stored == bytes;
  } while (backoff.Wait());
  Fail(ErrorKind::kRetry, "cannot tell whether {} was written. Run the same command again", store.Locate(path));
}

void DeleteQuietly(Store& store, const std::string& path) noexcept {
  try {
    store.Delete(path);
  } catch (const std::exception& error) {
    Warn("an unused file is left behind: {}", error.what());
  }
}

}  // namespace lakeload
