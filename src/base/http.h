#pragma once

#include <map>
#include <string>

#include "base/posix_file.h"
#include "base/text.h"

namespace lakeload {

struct HttpRequest {
  std::string method = "GET";
  std::string url;
  Names headers;  // Each of the form "Name: value".
  std::string body;
  const PosixFile* body_file = nullptr;  // Takes the place of `body`.
  std::string user;                      // These two are for Basic authentication.
  std::string password;
  // Without this libcurl would send the request again, in silence, if a connection that it reused went dead.
  bool must_not_repeat = false;
  // It goes to a cloud's server for this machine, which has no TLS and is behind no proxy.
  bool is_for_metadata = false;
  long most_seconds = 0;  // For the whole exchange. With zero, only a long silence ends it.
};

struct HttpReply {
  int status = 0;        // Zero when none came.
  std::string body;      // When none came, why not.
  bool was_sent = true;  // False only when it is certain that the server got nothing.
  int64_t retry_after_seconds = 0;
  std::map<std::string, std::string> headers;  // By lower-case name.

  bool ok() const { return status >= 200 && status < 300; }
};

// One exchange, with certificates verified and no redirect followed. Safe from any thread. Throws for what no retry
// can mend: a certificate that is not trusted, or plain HTTP to another machine.
HttpReply SendHttp(const HttpRequest& request);

// The file of this machine's certificate authorities; empty if none is found.
const std::string& TrustedCertificates();

// Whether the URL's host is this machine.
bool IsLoopback(const std::string& url);

}  // namespace lakeload
