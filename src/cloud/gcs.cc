#include <format>

#include "base/environment.h"
#include "base/error.h"
#include "base/http.h"
#include "base/json.h"
#include "base/time_text.h"
#include "cloud/google_tokens.h"
#include "cloud/service.h"

namespace lakeload::cloud {
namespace {

constexpr std::string_view kGoogleEndpoint = "https://storage.googleapis.com";
constexpr const char* kBytesHeader = "Content-Type: application/octet-stream";
constexpr std::string_view kObjectFields = "name,size,updated,generation";

Entry EntryOfObject(const Json& object) {
  const std::optional<ParsedTime> updated = ParseDateTime(object.at("updated").get<std::string>());
  return {object.at("name").get<std::string>(), std::stoll(MemberOr<std::string>(object, "size", "0")),
          updated.value().micros / 1000, object.at("generation").get<std::string>()};
}

// Google's JSON API. Its C++ library comes with Arrow, but without headers.
class Gcs : public Service {
 public:
  explicit Gcs(const Url& url) : bucket_(url.bucket), endpoint_(EnvironmentValue({"STORAGE_EMULATOR_HOST"})) {
    if (endpoint_.empty()) {
      tokens_.emplace();
      endpoint_ = EnvironmentValue({"CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE"});
    } else if (!endpoint_.contains("://")) {
      endpoint_.insert(0, "http://");
    }
    endpoint_ = endpoint_.empty() ? std::string(kGoogleEndpoint)
                                  : endpoint_.substr(0, endpoint_.find('/', endpoint_.find("://") + 3));
  }

  bool has_own_endpoint() const override { return endpoint_ != kGoogleEndpoint; }
  std::string_view advice() const override {
    return "Check the Google credentials, and that they have the role Storage Object User";
  }

  Entry Stat(const std::string& key) override {
    return Read(Call({.url = std::format("{}?fields={}", ObjectUrl(key), kObjectFields)}), EntryOfObject);
  }

  std::string Get(const std::string& key, const std::optional<Range>& range) override {
    // Without that header, an object that is marked as gzip comes unpacked and whole.
    HttpRequest request{.url = ObjectUrl(key) + "?alt=media", .headers = {"Accept-Encoding: gzip"}};
    if (range) {
      request.url += "&generation=" + range->version;
      request.headers.push_back(std::format("Range: bytes={}-{}", range->offset, range->last()));
    }
    return Call(std::move(request)).body;
  }

  Page List(const Listing& listing, const std::string& from) override {
    std::string url =
        std::format("{}/storage/v1/b/{}/o?prefix={}&maxResults={}&fields=nextPageToken,prefixes,items({})", endpoint_,
                    bucket_, PercentEncode(listing.prefix), listing.page_size, kObjectFields);
    if (!listing.is_deep) url += "&delimiter=%2F";
    if (!listing.after.empty()) url += "&startOffset=" + PercentEncode(listing.after);
    if (!from.empty()) url += "&pageToken=" + PercentEncode(from);
    return Read(Call({.url = url}, Failure::Kind::kNoBucket), [](const Json& reply) {
      Page page{.next = MemberOr<std::string>(reply, "nextPageToken", "")};
      for (const Json& object : MemberOr(reply, "items", Json())) page.entries.push_back(EntryOfObject(object));
      for (const Json& folder : MemberOr(reply, "prefixes", Json()))
        page.entries.push_back({folder.get<std::string>()});
      return page;
    });
  }

  void Put(const std::string& key, std::string_view bytes, bool only_if_absent) override {
    Call({.method = "POST",
          .url = UploadUrl(key, "media") + (only_if_absent ? "&ifGenerationMatch=0" : ""),
          .headers = {kBytesHeader},
          .body = std::string(bytes)},
         Failure::Kind::kNoBucket);
  }

  std::unique_ptr<Upload> StartUpload(const std::string& key) override {
    HttpReply reply = Call({.method = "POST",
                            .url = UploadUrl(key, "resumable"),
                            .headers = {"Content-Type: application/json"},
                            .body = "{}"},
                           Failure::Kind::kNoBucket);
    if (reply.headers["location"].empty()) throw Failure(reply.status, "", "the upload was given no address");
    return std::make_unique<Session>(reply.headers["location"]);
  }

  void Delete(const std::string& key) override { Call({.method = "DELETE", .url = ObjectUrl(key)}); }

 private:
  // A resumable upload, whose address is its credential. Bytes that are sent twice are ignored.
  class Session : public Upload {
   public:
    explicit Session(std::string url) : url_(std::move(url)) {}

    size_t width() const override { return 1; }

    void Send(int number, std::string_view part, bool is_last) override {
      const size_t start = number * kPartBytes;
      const size_t last = start + part.size() - 1;
      HttpReply reply = SendHttp({.method = "PUT",
                                  .url = url_,
                                  .headers = {kBytesHeader, std::format("Content-Range: bytes {}-{}/{}", start, last,
                                                                        is_last ? std::to_string(last + 1) : "*")},
                                  .body = std::string(part)});
      if (is_last ? reply.ok() : reply.status == 308 && reply.headers["range"] == std::format("bytes=0-{}", last))
        return;
      if (reply.status == 308) throw Failure(0, "", "only some of the bytes were kept");
      Throw(reply, Failure::Kind::kPassing);
    }

    void Finish(int /*parts*/) override {}
    void Abort() override { SendHttp({.method = "DELETE", .url = url_}); }

   private:
    const std::string url_;
  };

  [[noreturn]] static void Throw(const HttpReply& reply, Failure::Kind not_found) {
    const Json body = Json::parse(reply.body, nullptr, /*allow_exceptions=*/false);
    const Json message = MemberOr(MemberOr(body, "error", Json()), "message", Json());
    throw Failure(reply.status, "", message.is_string() ? message.get<std::string>() : reply.body,
                  reply.status == 404 ? std::optional(not_found) : std::nullopt);
  }

  template <typename Reader>
  static std::invoke_result_t<Reader, const Json&> Read(const HttpReply& reply, const Reader& reader) {
    try {
      return reader(Json::parse(reply.body));
    } catch (const std::exception&) {
      throw Failure(reply.status, "", "the reply is not one of Cloud Storage's");
    }
  }

  HttpReply Call(HttpRequest request, Failure::Kind not_found = Failure::Kind::kNoObject) {
    if (tokens_) request.headers.push_back("Authorization: Bearer " + tokens_->Get());
    HttpReply reply = SendHttp(request);
    if (!reply.ok()) Throw(reply, not_found);
    return reply;
  }

  std::string ObjectUrl(const std::string& key) const {
    return std::format("{}/storage/v1/b/{}/o/{}", endpoint_, bucket_, PercentEncode(key));
  }

  std::string UploadUrl(const std::string& key, std::string_view type) const {
    return std::format("{}/upload/storage/v1/b/{}/o?uploadType={}&name={}", endpoint_, bucket_, type,
                       PercentEncode(key));
  }

  const std::string bucket_;
  std::string endpoint_;
  std::optional<GoogleTokens> tokens_;  // An emulator takes none.
};

}  // namespace

std::unique_ptr<Service> OpenGcs(const Url& url) { return std::make_unique<Gcs>(url); }

}  // namespace lakeload::cloud
