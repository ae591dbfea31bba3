#pragma once

#include <algorithm>
#include <cstdint>
#include <format>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include <arrow/result.h>

namespace lakeload {

enum class ErrorKind : uint8_t {
  kUsage,     // The command line or configuration is wrong.
  kBadInput,  // The data is wrong.
  kRefused,   // Going on would break a promise, or needs something that lakeload does not do.
  kDenied,    // A privilege is missing.
  kStorage,   // A disk or service failed in a way that will not pass by itself.
  kCorrupt,   // A log or ledger cannot be understood.
  kRetry,     // The same command may well succeed next time.
  kInternal,
};

// The one way that anything fails. Its message says where, why and what to do next. Outcomes that a caller must
// weigh, such as a lost race, are return values instead.
class Error : public std::runtime_error {
 public:
  // Secrets in the message are masked.
  Error(ErrorKind kind, const std::string& message);

  // Gives a library's exception a kind; an Error stays as it is.
  static Error From(const std::exception& exception);

  ErrorKind kind() const { return kind_; }
  int exit_code() const;

 private:
  ErrorKind kind_;
};

// The exit code of a run that had `code` so far, zero for no failure, and has now met `error`. The lowest is the
// gravest: a person is called for before a retry is.
inline int GravestExitCode(int code, const Error& error) {
  return code == 0 ? error.exit_code() : std::min(code, error.exit_code());
}

template <typename... Args>
[[noreturn]] void Fail(ErrorKind kind, std::format_string<Args...> format, Args&&... args) {
  throw Error(kind, std::format(format, std::forward<Args>(args)...));
}

// Throws unless `status` is OK. `where` starts the message.
void Check(const arrow::Status& status, ErrorKind kind = ErrorKind::kInternal, std::string_view where = "Arrow");

template <typename T>
T Unwrap(arrow::Result<T> result, ErrorKind kind = ErrorKind::kInternal, std::string_view where = "Arrow") {
  if (!result.ok()) Check(result.status(), kind, where);
  return std::move(result).ValueUnsafe();
}

}  // namespace lakeload
