#include <format>
#include <map>
#include <mutex>
#include <spanstream>

#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/config/ConfigAndCredentialsCacheManager.h>
#include <aws/core/config/EndpointResolver.h>
#include <aws/core/http/curl/CurlHttpClient.h>
#include <aws/core/http/standard/StandardHttpRequest.h>
#include <aws/identity-management/auth/STSAssumeRoleCredentialsProvider.h>
#include <aws/s3/S3Client.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/s3/model/UploadPartRequest.h>
#include <aws/sts/STSClient.h>

#include "base/environment.h"
#include "base/error.h"
#include "base/http.h"
#include "base/secrets.h"
#include "cloud/service.h"

namespace lakeload::cloud {
namespace {

namespace model = Aws::S3::Model;
using Credentials = std::shared_ptr<Aws::Auth::AWSCredentialsProvider>;

constexpr int kLongestRoleChain = 8;
constexpr const char* kContentType = "application/octet-stream";

std::string AwsCertificates() {
  const std::string own = EnvironmentValue({"AWS_CA_BUNDLE"});
  return own.empty() ? TrustedCertificates() : own;
}

// Gives the CA file to every client, also to those that the SDK makes for itself to fetch credentials.
class TrustingClients : public Aws::Http::HttpClientFactory {
 public:
  std::shared_ptr<Aws::Http::HttpClient> CreateHttpClient(
      const Aws::Client::ClientConfiguration& given) const override {
    Aws::Client::ClientConfiguration config = given;
    config.caFile = config.proxyCaFile = AwsCertificates();
    return std::make_shared<Aws::Http::CurlHttpClient>(config);
  }

  std::shared_ptr<Aws::Http::HttpRequest> CreateHttpRequest(const Aws::String& uri, Aws::Http::HttpMethod method,
                                                            const Aws::IOStreamFactory& streams) const override {
    return CreateHttpRequest(Aws::Http::URI(uri), method, streams);
  }

  std::shared_ptr<Aws::Http::HttpRequest> CreateHttpRequest(const Aws::Http::URI& uri, Aws::Http::HttpMethod method,
                                                            const Aws::IOStreamFactory& streams) const override {
    auto request = std::make_shared<Aws::Http::Standard::StandardHttpRequest>(uri, method);
    request->SetResponseStreamFactory(streams);
    return request;
  }

  void InitStaticState() override { Aws::Http::CurlHttpClient::InitGlobalState(); }
};

// The SDK is never shut down, so its statics must not be the last owners of what has threads.
template <typename T>
std::shared_ptr<T> Immortal(T* object) {
  return {object, [](T*) {}};
}

void StartSdk() {
  namespace io = Aws::Crt::Io;
  Aws::SDKOptions options;
  options.httpOptions.httpClientFactory_create_fn = [] { return std::make_shared<TrustingClients>(); };
  options.httpOptions.compliantRfc3986Encoding = true;
  options.ioOptions.clientBootstrap_create_fn = [] {
    io::EventLoopGroup loop(1);
    io::DefaultHostResolver resolver(loop, /*maxHosts=*/8, /*maxTTL=*/30);
    return Immortal(new io::ClientBootstrap(loop, resolver));
  };
  options.ioOptions.tlsConnectionOptions_create_fn = [] {
    io::TlsContextOptions tls = io::TlsContextOptions::InitDefaultClient();
    if (const std::string file = AwsCertificates(); !file.empty()) tls.OverrideDefaultTrustStore(nullptr, file.c_str());
    return Immortal(new io::TlsConnectionOptions(io::TlsContext(tls, io::TlsMode::CLIENT).NewConnectionOptions()));
  };
  Aws::InitAPI(options);
}

template <typename Config>
Config ConfigOf(const char* service) {
  // Otherwise the region would be asked of the instance, which takes seconds where there is none.
  Config config(Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true});
  if (const std::string region = EnvironmentValue({"AWS_REGION"}); !region.empty()) config.region = region;
  config.endpointOverride = Aws::Config::EndpointResolver::EndpointSource(service, Aws::Auth::GetConfigProfileName());
  config.allowSystemProxy = !IsLoopback(config.endpointOverride);
  config.connectTimeoutMs = 30'000;
  config.requestTimeoutMs = 120'000;  // Of silence.
  return config;
}

std::string ProfileValue(const std::string& profile, const char* key) {
  const std::string value = Aws::Config::GetCachedCredentialsProfile(profile).GetValue(key);
  return value.empty() ? Aws::Config::GetCachedConfigValue(profile, key) : value;
}

bool AssumesRole(const std::string& profile) {
  return !ProfileValue(profile, "role_arn").empty() && ProfileValue(profile, "web_identity_token_file").empty();
}

Credentials UsualChain(const std::string& profile) {
  auto config = ConfigOf<Aws::STS::STSClientConfiguration>("sts").credentialProviderConfig;
  config.profile = profile;
  config.imdsConfig.disableImds = false;  // AWS_EC2_METADATA_DISABLED decides.
  return std::make_shared<Aws::Auth::DefaultAWSCredentialsProviderChain>(config);
}

// The SDK's chain can pass over a profile's role, and go on as the machine's.
Credentials CredentialsOf(const std::string& profile, int depth = 0) {
  if (!AssumesRole(profile)) return UsualChain(profile);
  if (depth == kLongestRoleChain)
    Fail(ErrorKind::kUsage, "the source_profile settings of the AWS profile {} go round in a circle", profile);
  const std::string source = ProfileValue(profile, "source_profile");
  const Credentials caller = source == profile
                                 ? std::make_shared<Aws::Auth::ProfileConfigFileAWSCredentialsProvider>(profile.c_str())
                             : source.empty() ? UsualChain(profile)
                                              : CredentialsOf(source, depth + 1);
  return std::make_shared<Aws::Auth::STSAssumeRoleCredentialsProvider>(
      ProfileValue(profile, "role_arn"), ProfileValue(profile, "role_session_name"),
      ProfileValue(profile, "external_id"), Aws::Auth::DEFAULT_CREDS_LOAD_FREQ_SECONDS,
      std::make_shared<Aws::STS::STSClient>(caller, nullptr, ConfigOf<Aws::STS::STSClientConfiguration>("sts")));
}

Credentials FindCredentials(const Url& url) {
  const std::string profile = Aws::Auth::GetConfigProfileName();
  const bool has_keys = !EnvironmentValue({"AWS_ACCESS_KEY_ID"}).empty();
  if (!has_keys && profile != "default" && !Aws::Config::HasCachedConfigProfile(profile) &&
      !Aws::Config::HasCachedCredentialsProfile(profile))
    Fail(ErrorKind::kUsage, "there is no AWS profile named {}. Check AWS_PROFILE", profile);
  Credentials credentials =
      has_keys ? std::make_shared<Aws::Auth::EnvironmentAWSCredentialsProvider>() : CredentialsOf(profile);
  if (!credentials->GetAWSCredentials().GetAWSSecretKey().empty()) return credentials;
  if (!has_keys && AssumesRole(profile)) {
    Fail(ErrorKind::kDenied,
         "the role of the AWS profile {0} cannot be assumed. `aws sts get-caller-identity --profile {0}` tells why",
         profile);
  }
  Fail(ErrorKind::kUsage,
       "no AWS credentials are found for {}. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or give "
       "this machine a role",
       url.Of(""));
}

// The SDK only reads it.
std::shared_ptr<Aws::IOStream> BodyOf(std::string_view bytes) {
  return std::make_shared<std::spanstream>(std::span(const_cast<char*>(bytes.data()), bytes.size()), std::ios::in);
}

std::optional<Failure::Kind> KindOfS3Code(const std::string& code) {
  using enum Failure::Kind;
  if (code == "NoSuchBucket") return kNoBucket;
  if (code == "ExpiredToken" || code == "InvalidToken") return kDenied;
  if (code == "ConditionalRequestConflict" || code == "OperationAborted" || code == "RequestTimeout") return kPassing;
  return std::nullopt;
}

class S3 : public Service {
 public:
  explicit S3(const Url& url) : bucket_(url.bucket), credentials_(FindCredentials(url)) {
    config_.useVirtualAddressing = config_.endpointOverride.empty();
    config_.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(0);
    config_.maxConnections = 64;
    config_.disableExpectHeader = true;
    config_.payloadSigningPolicy = Aws::Client::AWSAuthV4Signer::PayloadSigningPolicy::Never;
    // Many other servers do not understand the checksums that would trail a body.
    config_.checksumConfig = {Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED,
                              Aws::Client::ResponseChecksumValidation::WHEN_REQUIRED};
    client_ = std::make_shared<Aws::S3::S3Client>(credentials_, nullptr, config_);
  }

  bool has_own_endpoint() const override { return !config_.endpointOverride.empty(); }
  std::string_view advice() const override {
    return "Check the AWS credentials, and that they allow s3:ListBucket, s3:GetObject, and for writing s3:PutObject "
           "and s3:DeleteObject";
  }

  Entry Stat(const std::string& key) override {
    const auto head = ResultOf(client()->HeadObject(For<model::HeadObjectRequest>(key)));
    return {key, head.GetContentLength(), head.GetLastModified().Millis(), head.GetETag()};
  }

  std::string Get(const std::string& key, const std::optional<Range>& range) override {
    auto request = For<model::GetObjectRequest>(key);
    if (range) request.SetRange(std::format("bytes={}-{}", range->offset, range->last()));
    if (range && !range->version.empty()) request.SetIfMatch(range->version);
    const auto reply = ResultOf(client()->GetObject(request));
    std::ostringstream bytes;
    bytes << reply.GetBody().rdbuf();
    return std::move(bytes).str();
  }

  Page List(const Listing& listing, const std::string& from) override {
    auto request = model::ListObjectsV2Request();
    request.WithBucket(bucket_).WithPrefix(listing.prefix).WithMaxKeys(listing.page_size);
    if (!listing.is_deep) request.SetDelimiter("/");
    if (!from.empty()) {
      request.SetContinuationToken(from);
    } else if (!listing.after.empty()) {
      request.SetStartAfter(listing.after);
    }
    const auto reply = ResultOf(client()->ListObjectsV2(request));
    Page page{.next = reply.GetIsTruncated() ? reply.GetNextContinuationToken() : ""};
    if (reply.GetIsTruncated() && page.next.empty()) throw Failure(200, "", "the listing breaks off");
    for (const model::Object& object : reply.GetContents())
      page.entries.push_back({object.GetKey(), object.GetSize(), object.GetLastModified().Millis(), object.GetETag()});
    for (const model::CommonPrefix& folder : reply.GetCommonPrefixes()) page.entries.push_back({folder.GetPrefix()});
    return page;
  }

  void Put(const std::string& key, std::string_view bytes, bool only_if_absent) override {
    auto request = For<model::PutObjectRequest>(key);
    request.SetBody(BodyOf(bytes));
    request.SetContentType(kContentType);
    if (only_if_absent) request.SetIfNoneMatch("*");
    ResultOf(client()->PutObject(request));
  }

  std::unique_ptr<Upload> StartUpload(const std::string& key) override {
    const auto request = For<model::CreateMultipartUploadRequest>(key).WithContentType(kContentType);
    return std::make_unique<Parts>(*this, key, ResultOf(client()->CreateMultipartUpload(request)).GetUploadId());
  }

  void Delete(const std::string& key) override {
    ResultOf(client()->DeleteObject(For<model::DeleteObjectRequest>(key)));
  }

 private:
  class Parts : public Upload {
   public:
    Parts(S3& s3, std::string key, std::string id) : s3_(s3), key_(std::move(key)), id_(std::move(id)) {}

    void Send(int number, std::string_view part, bool /*is_last*/) override {
      auto request = s3_.For<model::UploadPartRequest>(key_).WithUploadId(id_).WithPartNumber(number + 1);
      request.SetBody(BodyOf(part));
      std::string tag = s3_.ResultOf(s3_.client()->UploadPart(request)).GetETag();
      const std::scoped_lock lock(mutex_);
      tags_[number + 1] = std::move(tag);
    }

    void Finish(int /*parts*/) override {
      model::CompletedMultipartUpload parts;
      for (const auto& [number, tag] : tags_)
        parts.AddParts(model::CompletedPart().WithPartNumber(number).WithETag(tag));
      s3_.ResultOf(s3_.client()->CompleteMultipartUpload(
          s3_.For<model::CompleteMultipartUploadRequest>(key_).WithUploadId(id_).WithMultipartUpload(parts)));
    }

    void Abort() override {
      s3_.ResultOf(
          s3_.client()->AbortMultipartUpload(s3_.For<model::AbortMultipartUploadRequest>(key_).WithUploadId(id_)));
    }

   private:
    S3& s3_;
    const std::string key_;
    const std::string id_;
    std::mutex mutex_;
    std::map<int, std::string> tags_;
  };

  template <typename Request>
  Request For(const std::string& key) const {
    return Request().WithBucket(bucket_).WithKey(key);
  }

  std::shared_ptr<Aws::S3::S3Client> client() {
    const std::scoped_lock lock(mutex_);
    return client_;
  }

  template <typename Result>
  Result ResultOf(Aws::Utils::Outcome<Result, Aws::S3::S3Error> outcome) {
    if (!outcome.IsSuccess()) Throw(outcome.GetError());
    return outcome.GetResultWithOwnership();
  }

  [[noreturn]] void Throw(const Aws::S3::S3Error& error) {
    const Aws::Auth::AWSCredentials credentials = credentials_->GetAWSCredentials();
    RegisterSecret(credentials.GetAWSSecretKey());
    RegisterSecret(credentials.GetSessionToken());
    // A success can break off, or end in an error.
    const int code = static_cast<int>(error.GetResponseCode());
    const int status = code < 300 ? 0 : code;
    std::optional<Failure::Kind> kind = KindOfS3Code(error.GetExceptionName());
    if (code < 0 && !error.ShouldRetry() && error.GetErrorType() != Aws::S3::S3Errors::NETWORK_CONNECTION)
      kind = Failure::Kind::kOther;
    const auto region = error.GetResponseHeaders().find("x-amz-bucket-region");
    if (region != error.GetResponseHeaders().end() && (status == 301 || status == 400) &&
        MoveTo(region->second, status))
      kind = Failure::Kind::kPassing;
    throw Failure(status, error.GetExceptionName(), error.GetMessage(), kind);
  }

  // Whether the request went to another region than the bucket's.
  bool MoveTo(const std::string& region, int status) {
    const std::scoped_lock lock(mutex_);
    if (region == config_.region) return status == 301;
    config_.region = region;
    client_ = std::make_shared<Aws::S3::S3Client>(credentials_, nullptr, config_);
    return true;
  }

  const std::string bucket_;
  const Credentials credentials_;
  Aws::S3::S3ClientConfiguration config_ = ConfigOf<Aws::S3::S3ClientConfiguration>("s3");
  std::mutex mutex_;
  std::shared_ptr<Aws::S3::S3Client> client_;
};

}  // namespace

std::unique_ptr<Service> OpenS3(const Url& url) {
  static std::once_flag started;
  std::call_once(started, StartSdk);
  return std::make_unique<S3>(url);
}

}  // namespace lakeload::cloud
