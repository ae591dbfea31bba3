#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "cloud/service.h"
#include "store/store.h"

namespace lakeload::cloud {

// A service with retries, and with its failures put in the user's terms. Safe from any thread.
class Bucket {
 public:
  // The same one for as long as the process lives.
  static Bucket& Of(const Url& url);

  Bucket(Url url, std::unique_ptr<Service> service) : url_(std::move(url)), service_(std::move(service)) {}

  std::optional<Entry> Stat(const std::string& key);
  std::optional<std::string> Get(const std::string& key);
  // Throws an error worth retrying once the object is no longer as `entry` has it.
  std::string Read(const Entry& entry, int64_t offset, int64_t bytes);
  // Stops after the page that brings it to `enough` entries.
  std::vector<Entry> List(const Listing& listing, size_t enough = SIZE_MAX);

  void Put(const std::string& key, std::string_view bytes);
  PutOutcome PutIfAbsent(const std::string& key, std::string_view bytes);
  std::unique_ptr<Upload> StartUpload(const std::string& key);
  void Delete(const std::string& key);

  // Repeats a request while it fails in a way that may pass. Returns false if it fails in one of the `expected` ways,
  // and throws for any other. `verb` completes "cannot".
  bool Send(std::string_view verb, const std::string& key, const std::function<void()>& request,
            std::initializer_list<Failure::Kind> expected = {});

 private:
  [[noreturn]] void FailFrom(const Failure& failure, std::string_view verb, const std::string& key) const;
  PutOutcome Create(const std::string& key, std::string_view bytes);
  void RequireConditionalPuts(const std::string& beside);

  const Url url_;
  const std::unique_ptr<Service> service_;
  std::mutex probe_mutex_;
  bool was_probed_ = false;
};

}  // namespace lakeload::cloud
