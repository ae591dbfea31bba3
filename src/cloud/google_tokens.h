#pragma once

#include <cstdint>
#include <mutex>
#include <string>

#include "base/json.h"

namespace lakeload::cloud {

// Access tokens from Google's Application Default Credentials: the file that GOOGLE_APPLICATION_CREDENTIALS names,
// else the one that gcloud has saved, else the machine's service account. Safe from any thread.
class GoogleTokens {
 public:
  GoogleTokens();

  // One that has minutes left. Throws a Failure if none can be had.
  std::string Get();

 private:
  std::string file_;
  Json credentials_;  // Null when the machine is to be asked.
  std::mutex mutex_;
  std::string token_;
  int64_t renew_at_ms_ = 0;
};

}  // namespace lakeload::cloud
