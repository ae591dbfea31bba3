#include "base/error.h"

#include "base/carried_error.h"
#include "base/secrets.h"

namespace lakeload {
namespace {

struct CarriedError : arrow::StatusDetail {
  explicit CarriedError(Error carried) : error(std::move(carried)) {}
  const char* type_id() const override { return "lakeload::Error"; }
  std::string ToString() const override { return error.what(); }

  Error error;
};

}  // namespace

Error::Error(ErrorKind kind, const std::string& message) : std::runtime_error(Redact(message)), kind_(kind) {}

Error Error::From(const std::exception& exception) {
  if (const auto* error = dynamic_cast<const Error*>(&exception)) return *error;
  return {ErrorKind::kInternal, std::format("unexpected failure: {}", exception.what())};
}

int Error::exit_code() const {
  if (kind_ == ErrorKind::kUsage) return 2;
  return kind_ == ErrorKind::kRetry ? 75 : 1;
}

arrow::Status Carry(const Error& error) {
  return {arrow::StatusCode::IOError, error.what(), std::make_shared<CarriedError>(error)};
}

void ThrowIfCarried(const arrow::Status& status) {
  if (const auto* carried = dynamic_cast<const CarriedError*>(status.detail().get())) throw Error(carried->error);
}

void Check(const arrow::Status& status, ErrorKind kind, std::string_view where) {
  if (status.ok()) return;
  ThrowIfCarried(status);
  Fail(kind, "{}: {}", where, status.message());
}

}  // namespace lakeload
