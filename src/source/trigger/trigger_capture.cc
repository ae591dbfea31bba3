#include "source/trigger/trigger_capture.h"

#include "base/error.h"

namespace lakeload::trigger {

void Run(const capture::Job&, capture::Database&, LoadRunner&) {
  Fail(ErrorKind::kInternal, "this part is not built yet");
}
std::vector<Finding> Check(const capture::Job&, capture::Database&, LoadRunner&) {
  Fail(ErrorKind::kInternal, "this part is not built yet");
}
Names Release(const std::string&, capture::Database&, const TableName&, const capture::Bookmark&, LoadRunner&) {
  Fail(ErrorKind::kInternal, "this part is not built yet");
}

}  // namespace lakeload::trigger
