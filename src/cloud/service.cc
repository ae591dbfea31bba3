#include "cloud/service.h"

#include <format>

#include <curl/curl.h>

#include "base/text.h"

namespace lakeload::cloud {
namespace {

Failure::Kind KindOf(int status, std::string_view message) {
  using enum Failure::Kind;
  // Both SDKs pass on libcurl's words.
  if (status == 0 && (message.contains(curl_easy_strerror(CURLE_PEER_FAILED_VERIFICATION)) ||
                      message.contains(curl_easy_strerror(CURLE_SSL_CACERT_BADFILE))))
    return kUntrusted;
  if (status == 501) return kUnsupported;
  if (status == 0 || status == 408 || status == 429 || status >= 500) return kPassing;
  if (status == 401 || status == 403) return kDenied;
  if (status == 404) return kNoObject;
  return status == 412 || status == 416 ? kCondition : kOther;
}

std::string TextOf(int status, std::string_view code, std::string_view message) {
  std::string_view line = Trim(FirstCodePoints(message.substr(0, message.find('\n')), 400));
  if (line.ends_with('.')) line.remove_suffix(1);
  Names parts = {status == 0 ? "" : std::format("HTTP {}", status), std::string(code), std::string(line)};
  std::erase(parts, "");
  return Join(parts, ", ");
}

}  // namespace

Failure::Failure(int status, std::string_view code, std::string_view message, std::optional<Kind> kind)
    : std::runtime_error(TextOf(status, code, message)), kind_(kind.value_or(KindOf(status, message))) {}

}  // namespace lakeload::cloud
