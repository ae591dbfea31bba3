#include "cloud/url.h"

#include <re2/re2.h>

#include "base/error.h"
#include "base/text.h"
#include "cloud/buckets.h"

namespace lakeload::cloud {

Url Url::Parse(std::string_view text) {
  static const re2::RE2 plain(R"((?s)(s3|gs)://(\w[\w.-]*)(?:/(.*?))?/*)", re2::RE2::Latin1);
  // Only Azure's own hosts, since they are sent the user's token.
  static const re2::RE2 azure(
      R"((?s)(abfss)://([\w$-]+)@([a-z0-9]+\.(?:dfs|blob)\.core\.(?:windows\.net|usgovcloudapi\.net|chinacloudapi\.cn))(?:/(.*?))?/*)",
      re2::RE2::Latin1);
  static const re2::RE2 credential(R"((?i)\?(?:.*&)?(?:sig|[\w-]*(?:signature|token|secret|key|credential)[\w-]*)=)",
                                   re2::RE2::Latin1);
  Url url;
  const bool is_azure = text.starts_with("abfss:");
  if (re2::RE2::PartialMatch(text, credential) ||
      !(is_azure ? re2::RE2::FullMatch(text, azure, &url.scheme, &url.bucket, &url.host, &url.key)
                 : re2::RE2::FullMatch(text, plain, &url.scheme, &url.bucket, &url.key))) {
    const std::string_view scheme = text.substr(0, text.find(':'));
    Fail(ErrorKind::kUsage,
         "the {0}: URL cannot be read. Write {0}://{1}/PATH, and give credentials in the environment", scheme,
         is_azure ? "CONTAINER@ACCOUNT.dfs.core.windows.net" : "BUCKET");
  }
  const auto is_odd = [](const std::string& step) { return step.empty() || step == "." || step == ".."; };
  if (!url.key.empty() && std::ranges::any_of(Split(url.key, '/'), is_odd))
    Fail(ErrorKind::kUsage, "a folder in the {}: URL is named . or .., or has no name. Write the plain path",
         url.scheme);
  return url;
}

std::string Url::Of(std::string_view other_key) const {
  return std::format("{}://{}{}{}{}{}", scheme, bucket, host.empty() ? "" : "@", host, other_key.empty() ? "" : "/",
                     other_key);
}

std::string PlainUrl(std::string_view url) {
  const Url parsed = Url::Parse(url);
  return parsed.Of(parsed.key);
}

}  // namespace lakeload::cloud
