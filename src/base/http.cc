#include "base/http.h"

#include <filesystem>
#include <memory>

#include <arpa/inet.h>
#include <curl/curl.h>

#include "base/clock.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/signals.h"

namespace lakeload {
namespace {

constexpr long kConnectSeconds = 30;
constexpr long kSilenceSeconds = 120;
constexpr double kStoppingSeconds = 5;

// Empty if libcurl cannot parse the URL.
std::string HostOf(const std::string& url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parts(curl_url(), curl_url_cleanup);
  char* host = nullptr;
  if (curl_url_set(parts.get(), CURLUPART_URL, url.c_str(), 0) == CURLUE_OK)
    curl_url_get(parts.get(), CURLUPART_HOST, &host, 0);
  const std::unique_ptr<char, decltype(&curl_free)> owner(host, curl_free);
  return host != nullptr ? Lower(host) : "";
}

// One a thread, so that its connection is used again.
CURL* FreshHandle() {
  [[maybe_unused]] static const CURLcode initialized = curl_global_init(CURL_GLOBAL_DEFAULT);
  thread_local const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(curl_easy_init(), curl_easy_cleanup);
  curl_easy_reset(handle.get());
  return handle.get();
}

size_t CollectBody(char* bytes, size_t /*one*/, size_t count, void* body) {
  static_cast<std::string*>(body)->append(bytes, count);
  return count;
}

// Gives up a slow exchange once the process has been told to stop.
int AbortIfStopping(void* started, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/,
                    curl_off_t /*sent*/) {
  return StopWasRequested() && static_cast<const Stopwatch*>(started)->seconds() > kStoppingSeconds ? 1 : 0;
}

struct Upload {
  const PosixFile* file;
  int64_t offset = 0;

  static size_t Read(char* buffer, size_t /*one*/, size_t room, void* state) noexcept {
    auto& upload = *static_cast<Upload*>(state);
    try {
      const size_t count = upload.file->ReadAt(upload.offset, {buffer, room});
      upload.offset += static_cast<int64_t>(count);
      return count;
    } catch (const Error&) {
      return CURL_READFUNC_ABORT;
    }
  }
};

}  // namespace

// libcurl's own default lies where it was built.
const std::string& TrustedCertificates() {
  static const std::string path = []() -> std::string {
    std::string named = EnvironmentValue({"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"});
    if (!named.empty()) return named;
    for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                             "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
      if (std::error_code ignored; std::filesystem::exists(file, ignored)) return file;
    }
    return "";
  }();
  return path;
}

bool IsLoopback(const std::string& url) {
  const std::string host = HostOf(url);
  in_addr address{};
  return host == "localhost" || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
}

HttpReply SendHttp(const HttpRequest& request) {
  const bool is_local = request.is_for_metadata || IsLoopback(request.url);
  if (!request.url.starts_with("https://") && !is_local) {
    Fail(ErrorKind::kUsage, "{} would be reached without TLS, which is allowed only for this machine. Use https://",
         HostOf(request.url));
  }
  CURL* curl = FreshHandle();
  HttpReply reply;
  char failure[CURL_ERROR_SIZE] = "";
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(curl_slist_append(nullptr, "Expect:"),
                                                                      curl_slist_free_all);
  for (const std::string& header : request.headers) {
    if (std::ranges::any_of(header, [](unsigned char c) { return c < ' '; })) {
      Fail(ErrorKind::kUsage, "the value for {} holds a line end or other control character. Copy it again",
           header.substr(0, header.find(':')));
    }
    curl_slist_append(headers.get(), header.c_str());
  }
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "lakeload/" LAKELOAD_VERSION " os/linux");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, kSilenceSeconds);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, request.most_seconds);
  curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, request.must_not_repeat ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, failure);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, CollectBody);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply.body);
  Stopwatch started;
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, AbortIfStopping);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &started);
  if (is_local) curl_easy_setopt(curl, CURLOPT_PROXY, "");
  if (!TrustedCertificates().empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, TrustedCertificates().c_str());
    curl_easy_setopt(curl, CURLOPT_PROXY_CAINFO, TrustedCertificates().c_str());
  }
  if (!request.user.empty()) {
    curl_easy_setopt(curl, CURLOPT_USERNAME, request.user.c_str());
    curl_easy_setopt(curl, CURLOPT_PASSWORD, request.password.c_str());
  }
  Upload upload{request.body_file};
  if (request.body_file != nullptr) {
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, 1L << 20);
    curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, curl_off_t{request.body_file->Size()});
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, Upload::Read);
    curl_easy_setopt(curl, CURLOPT_READDATA, &upload);
  } else if (request.method == "POST" || request.method == "PUT") {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
  }

  const CURLcode code = curl_easy_perform(curl);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, nullptr);
  if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) {
    Fail(ErrorKind::kStorage,
         "the certificate of {} cannot be verified ({}). If your network has its own authority, name its file in "
         "SSL_CERT_FILE",
         HostOf(request.url), failure);
  }
  if (code != CURLE_OK) {
    const bool never_connected = code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_RESOLVE_PROXY ||
                                 code == CURLE_COULDNT_CONNECT || code == CURLE_SSL_CONNECT_ERROR;
    return {.body = failure[0] != 0 ? failure : curl_easy_strerror(code), .was_sent = !never_connected};
  }
  long status = 0;
  curl_off_t retry_after = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after);
  reply.status = static_cast<int>(status);
  reply.retry_after_seconds = retry_after;
  for (curl_header* header = nullptr; (header = curl_easy_nextheader(curl, CURLH_HEADER, -1, header)) != nullptr;)
    reply.headers[Lower(header->name)] = header->value;
  return reply;
}

}  // namespace lakeload
