#include "source/postgres_log/log_capture.h"

#include "base/error.h"

namespace lakeload::postgres_log {

void Run(const capture::Job&, capture::Database&, LoadRunner&) {
  Fail(ErrorKind::kInternal, "this part is not built yet");
}
std::vector<Finding> Check(const capture::Job&, capture::Database&, LoadRunner&) {
  Fail(ErrorKind::kInternal, "this part is not built yet");
}
Names Release(const std::string&, capture::Database&, const TableName&, const capture::Bookmark&, LoadRunner&) {
  Fail(ErrorKind::kInternal, "this part is not built yet");
}

}  // namespace lakeload::postgres_log
