#include "destination/databricks/workspace.h"

#include <re2/re2.h>

#include "base/error.h"
#include "base/log.h"
#include "base/secrets.h"
#include "base/signals.h"
#include "destination/databricks/sql_text.h"

namespace lakeload::databricks {
namespace {

// A warehouse that is not serverless can take this long to start.
constexpr double kBusySeconds = 900;
// For a host that has never answered, and is most likely mistyped; and for winding up after a signal.
constexpr double kBriefSeconds = 6;
constexpr double kFailingSeconds = 120;

std::string TextMember(const Json& object, const char* name) {
  const Json value = MemberOr(object, name, Json(""));
  return value.is_string() ? value.get<std::string>() : Dump(value);
}

std::string ReasonOf(const HttpReply& reply) {
  if (reply.status == 0) return reply.body;
  const Json body = BodyOf(reply);
  for (const char* name : {"message", "error_description", "errorSummary", "error"}) {
    if (const std::string reason = TextMember(body, name); !reason.empty())
      return std::format("HTTP {}: {}", reply.status, Trim(reason));
  }
  return std::format("HTTP {}{}", reply.status, reply.body.empty() ? "" : ": " + Excerpt(reply.body));
}

// An invalid token gets 403 too, but with another code than a missing privilege does.
bool RejectsCredentials(const HttpReply& reply) {
  const std::string reason = Lower(ReasonOf(reply));
  return reply.status == 401 ||
         (reply.status == 403 &&
          (reason.contains("access token") || reason.contains("token is expired") || reason.contains("invalid token")));
}

void WaitToRetry(const HttpReply& reply, double& pause_seconds) {
  const double seconds =
      reply.retry_after_seconds > 0 ? static_cast<double>(reply.retry_after_seconds) : WithJitter(pause_seconds);
  pause_seconds = std::min(pause_seconds * 2, 60.0);
  const bool was_stopping = StopWasRequested();
  for (const Stopwatch waited;
       waited.seconds() < std::min(seconds, was_stopping ? 1 : kBusySeconds) && StopWasRequested() == was_stopping;)
    SleepSeconds(0.02);
}

}  // namespace

bool IsUndecided(const HttpReply& reply) {
  return reply.status == 0 || reply.status == 408 || (reply.status >= 500 && reply.status != 501);
}

Json BodyOf(const HttpReply& reply) {
  Json body = Json::parse(reply.body, nullptr, /*allow_exceptions=*/false);
  return body.is_object() ? body : Json::object();
}

HttpReply Workspace::SendUntilDecided(const std::function<HttpRequest()>& make_request) {
  const Stopwatch elapsed;
  for (double pause_seconds = 0.25;;) {
    const HttpRequest request = make_request();
    HttpReply reply = SendHttp(request);
    if (reply.status != 0) has_answered_ = true;
    const bool was_not_served = reply.status == 429 || !reply.was_sent;
    if (!was_not_served && !IsUndecided(reply)) return reply;
    if (!was_not_served && request.must_not_repeat) {
      if (reply.retry_after_seconds > 0) WaitToRetry(reply, pause_seconds);
      return reply;
    }
    const bool is_busy = reply.status == 429 || reply.status == 503;
    if (elapsed.seconds() > (!has_answered_ || StopWasRequested() ? kBriefSeconds
                             : is_busy                            ? kBusySeconds
                                                                  : kFailingSeconds)) {
      Fail(ErrorKind::kRetry, "{} does not answer ({}). Check the host and the network, and run the same command again",
           connection_.host, ReasonOf(reply));
    }
    if (elapsed.seconds() + static_cast<double>(reply.retry_after_seconds) > kBriefSeconds)
      Warn("{} is busy or out of reach ({}); still trying", connection_.host, ReasonOf(reply));
    WaitToRetry(reply, pause_seconds);
  }
}

void Workspace::RenewToken() {
  if (token_endpoint_.empty()) {
    const std::string url = connection_.discovery_url.empty()
                                ? connection_.host + "/oidc/.well-known/oauth-authorization-server"
                                : connection_.discovery_url;
    const HttpReply reply = SendUntilDecided([&] { return HttpRequest{.url = url}; });
    token_endpoint_ = TextMember(BodyOf(reply), "token_endpoint");
    if (token_endpoint_.empty()) {
      Fail(ErrorKind::kStorage,
           "{} does not say where OAuth tokens come from ({}). Check that it is a workspace's host", connection_.host,
           ReasonOf(reply));
    }
  }
  const HttpReply reply = SendUntilDecided([&] {
    return HttpRequest{.method = "POST",
                       .url = token_endpoint_,
                       .body = "grant_type=client_credentials&scope=all-apis",
                       .user = connection_.client_id,
                       .password = connection_.client_secret};
  });
  access_token_ = TextMember(BodyOf(reply), "access_token");
  if (access_token_.empty()) {
    Fail(ErrorKind::kStorage,
         "{} gives no token to the OAuth client {} ({}). Check its id and its secret, which may have expired",
         connection_.host, connection_.client_id, ReasonOf(reply));
  }
  RegisterSecret(access_token_);
  const double lifetime_seconds = std::strtod(TextMember(BodyOf(reply), "expires_in").c_str(), nullptr);
  token_age_ = Stopwatch();
  renewal_age_seconds_ = lifetime_seconds - std::min(lifetime_seconds / 2, 1200.0);
}

std::string Workspace::Token(const std::string& rejected) {
  if (!connection_.token.empty()) return connection_.token;
  const std::scoped_lock lock(token_mutex_);
  if (access_token_ == rejected || token_age_.seconds() >= renewal_age_seconds_) RenewToken();
  return access_token_;
}

HttpReply Workspace::Send(HttpRequest request) {
  try {
    HttpReply reply = SendSignedIn(std::move(request));
    is_reachable_ = true;
    return reply;
  } catch (const Error&) {
    is_reachable_ = false;
    throw;
  }
}

HttpReply Workspace::SendSignedIn(HttpRequest request) {
  request.url.insert(0, connection_.host);
  if (!connection_.workspace_id.empty()) {
    request.headers.push_back("X-Databricks-Workspace-Id: " + connection_.workspace_id);
    request.headers.push_back("X-Databricks-Org-Id: " + connection_.workspace_id);
  }
  request.headers.emplace_back();
  for (std::string token, rejected;; rejected = token) {
    HttpReply reply = SendUntilDecided([&] {
      token = Token(rejected);
      request.headers.back() = "Authorization: Bearer " + token;
      return request;
    });
    if (!RejectsCredentials(reply)) return reply;
    if (!connection_.token.empty() || !rejected.empty()) {
      Fail(ErrorKind::kStorage,
           "{} rejects the credentials ({}). Check that they are this workspace's, and have not expired",
           connection_.host, ReasonOf(reply));
    }
  }
}

std::optional<Json> Workspace::Find(const std::string& path, const std::string& what) {
  const HttpReply reply = Send({.url = path});
  if (reply.status == 404 && !BodyOf(reply).empty()) return std::nullopt;
  if (!reply.ok()) FailFrom(reply, "read " + what);
  if (!Trim(reply.body).starts_with('{')) {
    Fail(ErrorKind::kStorage,
         "{} does not answer as a workspace does. Check the host, and any proxy or sign-in page in between",
         connection_.host);
  }
  return BodyOf(reply);
}

std::string Workspace::Principal() {
  const std::string name = TextMember(BodyOf(Send({.url = "/api/2.0/preview/scim/v2/Me"})), "userName");
  return !name.empty() ? name : !connection_.client_id.empty() ? connection_.client_id : "YOUR_PRINCIPAL";
}

void Workspace::FailFrom(const HttpReply& reply, const std::string& action, bool is_staging) {
  if (reply.status == 403) FailAsDenied(ReasonOf(reply), action, is_staging);
  Fail(ErrorKind::kStorage, "cannot {} on {}: {}", action, connection_.host, ReasonOf(reply));
}

void Workspace::FailAsDenied(const std::string& message, const std::string& action, bool is_staging) {
  std::string privileges;
  std::string kind;
  std::string name;
  if (!re2::RE2::PartialMatch(message, R"(does not have (?:privilege )?([A-Z_ ,and]+?) on ([A-Za-z ]+?) '(.+)')",
                              &privileges, &kind, &name)) {
    Fail(ErrorKind::kDenied, "cannot {}: {}. `lakeload check` with the same arguments prints what an admin must grant",
         action, Trim(message));
  }
  if (is_staging && EqualsIgnoringCase(kind, "volume")) privileges = "READ VOLUME, WRITE VOLUME";
  re2::RE2::GlobalReplace(&privileges, ",? and ", ", ");

  Fail(ErrorKind::kDenied,
       "cannot {}, for want of a privilege. An admin must run the following, and `lakeload check` with the same "
       "arguments prints all that is missing:\n{};\n",
       action, GrantStatement(privileges, Upper(kind), Split(name, '.'), Principal()));
}

}  // namespace lakeload::databricks
