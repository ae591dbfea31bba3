#include "base/error.h"

#include "base/secrets.h"

namespace lakeload {

Error::Error(ErrorKind kind, const std::string& message) : std::runtime_error(Redact(message)), kind_(kind) {}

Error Error::From(const std::exception& exception) {
  if (const auto* error = dynamic_cast<const Error*>(&exception)) return *error;
  return {ErrorKind::kInternal, std::format("unexpected failure: {}", exception.what())};
}

int Error::exit_code() const {
  if (kind_ == ErrorKind::kUsage) return 2;
  return kind_ == ErrorKind::kRetry ? 75 : 1;
}

void Check(const arrow::Status& status, ErrorKind kind, std::string_view where) {
  if (!status.ok()) Fail(kind, "{}: {}", where, status.message());
}

}  // namespace lakeload
