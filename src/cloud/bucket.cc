#include "cloud/bucket.h"

#include <map>

#include "base/clock.h"
#include "base/error.h"
#include "base/ids.h"

namespace lakeload::cloud {
namespace {

using enum Failure::Kind;

constexpr int kAttempts = 7;

}  // namespace

Bucket& Bucket::Of(const Url& url) {
  static std::mutex mutex;
  // Never destroyed, as the SDKs' own statics may be gone by then.
  static auto& buckets = *new std::map<std::string, Bucket>;
  const std::scoped_lock lock(mutex);
  if (const auto known = buckets.find(url.Of("")); known != buckets.end()) return known->second;
  const auto open = url.scheme == "s3" ? OpenS3 : url.scheme == "gs" ? OpenGcs : OpenAzure;
  return buckets.try_emplace(url.Of(""), url, open(url)).first->second;
}

bool Bucket::Send(std::string_view verb, const std::string& key, const std::function<void()>& request,
                  std::initializer_list<Failure::Kind> expected) {
  Backoff backoff(kAttempts, std::chrono::milliseconds(100), std::chrono::seconds(5));
  while (true) {
    try {
      request();
      return true;
    } catch (const Failure& failure) {
      if (std::ranges::contains(expected, failure.kind())) return false;
      if (failure.kind() != kPassing || !backoff.Wait()) FailFrom(failure, verb, key);
    }
  }
}

void Bucket::FailFrom(const Failure& failure, std::string_view verb, const std::string& key) const {
  const std::string what = std::format("cannot {} {} ({})", verb, url_.Of(key), failure.what());
  switch (failure.kind()) {
    case kPassing:
      Fail(ErrorKind::kRetry, "{}. Check the network and the endpoint, and run the same command again", what);
    case kNoBucket:
      Fail(ErrorKind::kUsage, "{} does not exist. Check its name, or create it", url_.Of(""));
    case kDenied:
      Fail(ErrorKind::kDenied, "{}. {}", what, service_->advice());
    case kUntrusted:
      Fail(ErrorKind::kStorage, "{}. If your network has its own certificate authority, name its file in SSL_CERT_FILE",
           what);
    default:
      Fail(ErrorKind::kStorage, "{}. Check the endpoint and the bucket's settings", what);
  }
}

std::optional<Entry> Bucket::Stat(const std::string& key) {
  std::optional<Entry> entry;
  Send("read", key, [&] { entry = service_->Stat(key); }, {kNoObject});
  return entry && !entry->is_folder() ? entry : std::nullopt;
}

std::optional<std::string> Bucket::Get(const std::string& key) {
  std::optional<std::string> bytes;
  Send("read", key, [&] { bytes = service_->Get(key, std::nullopt); }, {kNoObject});
  return bytes;
}

std::string Bucket::Read(const Entry& entry, int64_t offset, int64_t bytes) {
  std::string read;
  const Range range{offset, bytes, entry.version};
  if (!Send("read", entry.key, [&] { read = service_->Get(entry.key, range); }, {kNoObject, kCondition})) {
    Fail(ErrorKind::kRetry, "{} was changed or removed while it was being read. Run the same command again",
         url_.Of(entry.key));
  }
  if (std::ssize(read) != bytes) {
    Fail(ErrorKind::kStorage, "{} of {} were asked for, but {} came. The server must honour the Range header",
         Counted(bytes, "byte"), url_.Of(entry.key), WithCommas(std::ssize(read)));
  }
  return read;
}

std::vector<Entry> Bucket::List(const Listing& listing, size_t enough) {
  std::vector<Entry> entries;
  Page page;
  do {
    Send("list", listing.prefix, [&] { page = service_->List(listing, page.next); });
    std::ranges::move(page.entries, std::back_inserter(entries));
  } while (!page.next.empty() && entries.size() < enough);
  return entries;
}

void Bucket::Put(const std::string& key, std::string_view bytes) {
  RequireConditionalPuts(key);
  Send("write", key, [&] { service_->Put(key, bytes, /*only_if_absent=*/false); });
}

PutOutcome Bucket::PutIfAbsent(const std::string& key, std::string_view bytes) {
  RequireConditionalPuts(key);
  return Create(key, bytes);
}

PutOutcome Bucket::Create(const std::string& key, std::string_view bytes) {
  int attempts = 0;
  const auto request = [&] {
    ++attempts;
    service_->Put(key, bytes, /*only_if_absent=*/true);
  };
  if (Send("write", key, request, {kCondition})) return PutOutcome::kCreated;
  // What is there may be the work of an earlier attempt.
  return attempts == 1 ? PutOutcome::kAlreadyExists : PutOutcome::kUnknown;
}

std::unique_ptr<Upload> Bucket::StartUpload(const std::string& key) {
  RequireConditionalPuts(key);
  std::unique_ptr<Upload> upload;
  Send("write", key, [&] { upload = service_->StartUpload(key); });
  return upload;
}

void Bucket::Delete(const std::string& key) {
  Send("delete", key, [&] { service_->Delete(key); }, {kNoObject});
}

// Creates one object twice, where the user is about to write anyway.
void Bucket::RequireConditionalPuts(const std::string& beside) {
  const std::scoped_lock lock(probe_mutex_);
  if (was_probed_ || !service_->has_own_endpoint()) return;
  const std::string key = std::format("{}.{}.tmp", beside.substr(0, beside.rfind('/') + 1), NewUuid());
  const auto create = [&] { service_->Put(key, key, /*only_if_absent=*/true); };
  const bool is_honoured = (Send("write", beside, create, {kUnsupported, kCondition}) || Stat(key)) &&
                           Create(key, key) != PutOutcome::kCreated;
  Delete(key);
  if (!is_honoured) {
    Fail(ErrorKind::kRefused,
         "the server of {} does not honour conditional writes ({}), so two runs could overwrite each other's commits. "
         "Upgrade it, or choose another place",
         url_.Of(""), url_.scheme == "gs" ? "ifGenerationMatch" : "If-None-Match");
  }
  was_probed_ = true;
}

}  // namespace lakeload::cloud
