#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "cloud/url.h"

// What differs between the clouds. Every call is one request, with no retry, and throws a Failure.
namespace lakeload::cloud {

class Failure : public std::runtime_error {
 public:
  enum class Kind : uint8_t {
    kPassing,  // The request may have taken effect.
    kNoObject,
    kNoBucket,
    kCondition,  // The object exists when it should not, or is of another version.
    kDenied,
    kUntrusted,
    kUnsupported,
    kOther,
  };

  // `status` is HTTP's, or zero when no whole reply came. Without a `kind` it is judged by that.
  Failure(int status, std::string_view code, std::string_view message, std::optional<Kind> kind = std::nullopt);

  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

struct Entry {
  std::string key;  // A folder's ends in a slash.
  int64_t bytes = 0;
  int64_t modified_ms = 0;
  std::string version;

  bool is_folder() const { return key.ends_with('/'); }
};

struct Listing {
  std::string prefix;
  bool is_deep = false;  // Otherwise what lies beyond the next slash is rolled up into folders.
  std::string after;     // Keys up to this one may be left out.
  int page_size = 1000;
};

struct Page {
  std::vector<Entry> entries;
  std::string next;  // Empty on the last page.
};

struct Range {
  int64_t offset = 0;
  int64_t bytes = 0;
  std::string version;  // That the object must still have.

  int64_t last() const { return offset + bytes - 1; }
};

// Every part of an upload but its last has this size.
inline constexpr size_t kPartBytes = 8 << 20;

// An object that is sent in parts, numbered from zero. Every call may be repeated.
class Upload {
 public:
  virtual ~Upload() = default;
  // How many parts may be on their way at once.
  virtual size_t width() const { return 3; }
  virtual void Send(int number, std::string_view part, bool is_last) = 0;
  virtual void Finish(int parts) = 0;
  virtual void Abort() = 0;
};

// One bucket. Safe from any thread.
class Service {
 public:
  virtual ~Service() = default;

  // Whether the user has named a server, which may not behave as the cloud's own does.
  virtual bool has_own_endpoint() const = 0;
  // What to do when access is denied.
  virtual std::string_view advice() const = 0;

  virtual Entry Stat(const std::string& key) = 0;
  virtual std::string Get(const std::string& key, const std::optional<Range>& range) = 0;
  virtual Page List(const Listing& listing, const std::string& page) = 0;
  virtual void Put(const std::string& key, std::string_view bytes, bool only_if_absent) = 0;
  virtual std::unique_ptr<Upload> StartUpload(const std::string& key) = 0;
  virtual void Delete(const std::string& key) = 0;
};

std::unique_ptr<Service> OpenS3(const Url& url);
std::unique_ptr<Service> OpenAzure(const Url& url);
std::unique_ptr<Service> OpenGcs(const Url& url);

}  // namespace lakeload::cloud
