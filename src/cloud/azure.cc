#include <format>
#include <map>

#include <azure/core/base64.hpp>
#include <azure/core/http/curl_transport.hpp>
#include <azure/identity/default_azure_credential.hpp>
#include <azure/storage/blobs/blob_container_client.hpp>
#include <azure/storage/blobs/block_blob_client.hpp>
#include <azure/storage/common/storage_exception.hpp>

#include "base/environment.h"
#include "base/error.h"
#include "base/http.h"
#include "base/secrets.h"
#include "cloud/service.h"

namespace lakeload::cloud {
namespace {

namespace blobs = Azure::Storage::Blobs;

template <typename Options>
Options WithTransport() {
  Azure::Core::Http::CurlTransportOptions curl;
  curl.CAInfo = TrustedCertificates();
  curl.NoSignal = true;
  curl.ConnectionTimeout = std::chrono::seconds(30);
  Options options;
  options.Transport.Transport = std::make_shared<Azure::Core::Http::CurlTransport>(curl);
  return options;
}

void RegisterSignature(const std::string& token) {
  for (const std::string& pair : Split(token, '&')) {
    if (!pair.starts_with("sig=")) continue;
    RegisterSecret(pair.substr(4));
    RegisterSecret(PercentDecode(pair.substr(4)));
  }
}

// How an account is reached. Settings that name another account are not for it.
struct AzureAccess {
  explicit AzureAccess(const Url& url) : account(url.host.substr(0, url.host.find('.'))) {
    own_endpoint = std::format("https://{}.blob{}", account, url.host.substr(url.host.find(".core.")));
    if (!ReadConnectionString()) ReadVariables();
    if (endpoint.empty()) endpoint = own_endpoint;
    if (endpoint.ends_with('/')) endpoint.pop_back();
    if (token.starts_with('?')) token.erase(0, 1);
    RegisterSecret(key);
    RegisterSignature(token);
  }

  bool ReadConnectionString() {
    std::map<std::string, std::string> parts;
    for (const std::string& part : Split(EnvironmentValue({"AZURE_STORAGE_CONNECTION_STRING"}), ';')) {
      if (const size_t equals = part.find('='); equals != std::string::npos)
        parts[Lower(Trim(part.substr(0, equals)))] = Trim(part.substr(equals + 1));
    }
    const std::string blob_endpoint = parts["blobendpoint"] + "/";
    if (parts["accountname"] != account && !blob_endpoint.contains("/" + account + ".") &&
        !blob_endpoint.contains("/" + account + "/"))
      return false;
    endpoint = parts["blobendpoint"];
    key = parts["accountkey"];
    token = parts["sharedaccesssignature"];
    return true;
  }

  void ReadVariables() {
    const std::string named = EnvironmentValue({"AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_ACCOUNT_NAME"});
    if (!named.empty() && named != account) return;
    endpoint = EnvironmentValue({"AZURE_STORAGE_SERVICE_ENDPOINT", "AZURE_STORAGE_ENDPOINT"});
    key = EnvironmentValue({"AZURE_STORAGE_KEY", "AZURE_STORAGE_ACCOUNT_KEY"});
    token = EnvironmentValue({"AZURE_STORAGE_SAS_TOKEN"});
  }

  std::string account;
  std::string own_endpoint;
  std::string endpoint;
  std::string key;
  std::string token;  // A shared access signature.
};

blobs::BlobContainerClient ConnectToAzure(const AzureAccess& access, const Url& url) try {
  auto options = WithTransport<blobs::BlobClientOptions>();
  options.Retry.MaxRetries = 0;
  const std::string container = access.endpoint + "/" + url.bucket;
  if (!access.key.empty()) {
    Azure::Core::Convert::Base64Decode(access.key);
    return blobs::BlobContainerClient(
        container, std::make_shared<Azure::Storage::StorageSharedKeyCredential>(access.account, access.key), options);
  }
  if (!access.token.empty()) return blobs::BlobContainerClient(container + "?" + access.token, options);
  return blobs::BlobContainerClient(container,
                                    std::make_shared<Azure::Identity::DefaultAzureCredential>(
                                        WithTransport<Azure::Core::Credentials::TokenCredentialOptions>()),
                                    options);
} catch (const std::exception& error) {
  Fail(ErrorKind::kUsage, "the Azure settings for {} cannot be used ({}). Check the AZURE_ variables", url.Of(""),
       error.what());
}

template <typename Request>
auto CallAzure(const Request& request) try {
  return request();
} catch (const Azure::Core::Http::TransportException& error) {
  throw Failure(0, "", error.what());
} catch (const Azure::Core::RequestFailedException& error) {
  std::optional<Failure::Kind> kind;
  if (error.ErrorCode == "ContainerNotFound") kind = Failure::Kind::kNoBucket;
  if (error.ErrorCode == "BlobAlreadyExists") kind = Failure::Kind::kCondition;
  throw Failure(static_cast<int>(error.StatusCode), error.ErrorCode,
                error.Message.empty() ? error.ReasonPhrase : error.Message, kind);
} catch (const Azure::Core::Credentials::AuthenticationException& error) {
  throw Failure(0, "", error.what(), Failure::Kind::kDenied);
} catch (const std::exception& error) {
  throw Failure(0, "", error.what(), Failure::Kind::kOther);
}

// When a reply is lost the SDK's transport sends the headers again without rewinding the body, and both sides then wait
// for a minute. This body fails at once instead, which leaves the retry to the store.
class Body : public Azure::Core::IO::BodyStream {
 public:
  explicit Body(std::string_view bytes) : bytes_(bytes) {}

  int64_t Length() const override { return std::ssize(bytes_); }

  void Rewind() override {
    sent_ = 0;
    has_ended_ = false;
  }

 private:
  size_t OnRead(uint8_t* buffer, size_t count, const Azure::Core::Context& /*context*/) override {
    if (has_ended_) throw Azure::Core::Http::TransportException("the connection closed before the reply");
    const size_t copied = bytes_.copy(reinterpret_cast<char*>(buffer), count, sent_);
    sent_ += copied;
    has_ended_ = copied == 0;
    return copied;
  }

  const std::string_view bytes_;
  size_t sent_ = 0;
  bool has_ended_ = false;
};

// With a hierarchical namespace, a folder is a blob that is marked as one.
template <typename Details>
Entry EntryOfBlob(const std::string& name, int64_t bytes, const Details& details) {
  const auto mark = details.Metadata.find("hdi_isfolder");
  if (mark != details.Metadata.end() && Lower(mark->second) == "true") return {name.ends_with('/') ? name : name + "/"};
  const auto modified = static_cast<std::chrono::system_clock::time_point>(details.LastModified).time_since_epoch();
  // Listings give it without quotes.
  std::string version = details.ETag.ToString();
  std::erase(version, '"');
  return {name, bytes, std::chrono::duration_cast<std::chrono::milliseconds>(modified).count(), version};
}

class Blocks : public Upload {
 public:
  explicit Blocks(blobs::BlockBlobClient blob) : blob_(std::move(blob)) {}

  void Send(int number, std::string_view part, bool /*is_last*/) override {
    Body body(part);
    CallAzure([&] { blob_.StageBlock(IdOf(number), body); });
  }

  void Finish(int parts) override {
    Names ids;
    for (int number = 0; number < parts; ++number) ids.push_back(IdOf(number));
    CallAzure([&] { blob_.CommitBlockList(ids); });
  }

  // Azure discards blocks that are not committed within a week.
  void Abort() override {}

 private:
  // Any eight digits are Base64, and ids must be of one length.
  static std::string IdOf(int number) { return std::format("{:08}", number); }

  blobs::BlockBlobClient blob_;
};

class AzureBlobs : public Service {
 public:
  AzureBlobs(const AzureAccess& access, const Url& url)
      : has_own_endpoint_(access.endpoint != access.own_endpoint), container_(ConnectToAzure(access, url)) {}

  bool has_own_endpoint() const override { return has_own_endpoint_; }
  std::string_view advice() const override {
    return "Give AZURE_STORAGE_KEY or AZURE_STORAGE_SAS_TOKEN, or an identity that has the role Storage Blob Data "
           "Contributor";
  }

  Entry Stat(const std::string& key) override {
    return CallAzure([&] {
      const auto properties = container_.GetBlobClient(key).GetProperties().Value;
      return EntryOfBlob(key, properties.BlobSize, properties);
    });
  }

  std::string Get(const std::string& key, const std::optional<Range>& range) override {
    blobs::DownloadBlobOptions options;
    if (range) {
      options.Range = Azure::Core::Http::HttpRange{range->offset, range->bytes};
      options.AccessConditions.IfMatch = Azure::ETag('"' + range->version + '"');
    }
    return CallAzure([&] {
      const auto reply = container_.GetBlobClient(key).Download(options);
      std::string bytes(reply.Value.BodyStream->Length(), 0);
      if (reply.Value.BodyStream->ReadToCount(reinterpret_cast<uint8_t*>(bytes.data()), bytes.size()) != bytes.size())
        throw Azure::Core::Http::TransportException("the reply broke off");
      return bytes;
    });
  }

  Page List(const Listing& listing, const std::string& from) override {
    blobs::ListBlobsOptions options;
    if (!listing.prefix.empty()) options.Prefix = listing.prefix;
    if (!from.empty()) options.ContinuationToken = from;
    options.PageSizeHint = listing.page_size;
    options.Include = blobs::Models::ListBlobsIncludeFlags::Metadata;
    const auto page_of = [](const auto& reply) {
      Page page{.next = reply.NextPageToken.ValueOr("")};
      for (const auto& blob : reply.Blobs) page.entries.push_back(EntryOfBlob(blob.Name, blob.BlobSize, blob.Details));
      return page;
    };
    return CallAzure([&] {
      if (listing.is_deep) return page_of(container_.ListBlobs(options));
      const auto reply = container_.ListBlobsByHierarchy("/", options);
      Page page = page_of(reply);
      for (const std::string& folder : reply.BlobPrefixes) page.entries.push_back({folder});
      return page;
    });
  }

  void Put(const std::string& key, std::string_view bytes, bool only_if_absent) override {
    blobs::UploadBlockBlobOptions options;
    if (only_if_absent) options.AccessConditions.IfNoneMatch = Azure::ETag::Any();
    Body body(bytes);
    CallAzure([&] { container_.GetBlockBlobClient(key).Upload(body, options); });
  }

  std::unique_ptr<Upload> StartUpload(const std::string& key) override {
    return std::make_unique<Blocks>(container_.GetBlockBlobClient(key));
  }

  void Delete(const std::string& key) override {
    CallAzure([&] { container_.DeleteBlob(key); });
  }

 private:
  const bool has_own_endpoint_;
  const blobs::BlobContainerClient container_;
};

}  // namespace

std::unique_ptr<Service> OpenAzure(const Url& url) { return std::make_unique<AzureBlobs>(AzureAccess(url), url); }

}  // namespace lakeload::cloud
