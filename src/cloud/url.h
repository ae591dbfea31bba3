#pragma once

#include <string>
#include <string_view>

namespace lakeload::cloud {

// SCHEME://BUCKET/KEY, or abfss://BUCKET@HOST/KEY. The key is taken as it is written, with no escapes.
struct Url {
  std::string scheme;
  std::string bucket;
  std::string host;  // Azure's only.
  std::string key;   // With no slash at either end.

  // See PlainUrl for what is refused.
  static Url Parse(std::string_view text);
  // The URL of another key of the same bucket.
  std::string Of(std::string_view other_key) const;
};

}  // namespace lakeload::cloud
