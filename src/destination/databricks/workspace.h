#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/http.h"
#include "base/json.h"
#include "destination/databricks/connection.h"

namespace lakeload::databricks {

// A workspace's REST API: credentials, retries and the meaning of its errors. Safe from any thread.
class Workspace {
 public:
  explicit Workspace(Connection connection) : connection_(std::move(connection)) {}

  const Connection& connection() const { return connection_; }
  // Whether the last request that ended was answered, and its credentials taken.
  bool is_reachable() const { return is_reachable_; }

  // `request.url` is a path on the host. Returns the first reply that a retry would not change, and throws if none
  // comes in time or the credentials are rejected. A request that must not repeat is sent again only when it is
  // certain not to have been served; otherwise IsUndecided holds for the reply.
  HttpReply Send(HttpRequest request);
  // Nothing when there is no such object. `what` names it in errors.
  std::optional<Json> Find(const std::string& path, const std::string& what);

  // The name that a GRANT gives the caller.
  std::string Principal();
  // Throws the error that a refused request stands for. `action` completes "cannot".
  [[noreturn]] void FailFrom(const HttpReply& reply, const std::string& action, bool is_staging = false);
  // Throws a kDenied error with the GRANT that the workspace's message calls for. That names only the first
  // privilege that is missing, and a volume that `is_staging` needs two.
  [[noreturn]] void FailAsDenied(const std::string& message, const std::string& action, bool is_staging = false);

 private:
  HttpReply SendSignedIn(HttpRequest request);
  HttpReply SendUntilDecided(const std::function<HttpRequest()>& make_request);
  // An OAuth token is renewed when it is due, or when it is the one in `rejected`.
  std::string Token(const std::string& rejected);
  void RenewToken();

  const Connection connection_;
  std::atomic<bool> has_answered_ = false;
  std::atomic<bool> is_reachable_ = true;
  std::mutex token_mutex_;
  std::string token_endpoint_;
  std::string access_token_;
  Stopwatch token_age_;
  double renewal_age_seconds_ = 0;
};

// Whether the request may or may not have been served.
bool IsUndecided(const HttpReply& reply);
// The body as a JSON object, which is empty if it is anything else.
Json BodyOf(const HttpReply& reply);

}  // namespace lakeload::databricks
