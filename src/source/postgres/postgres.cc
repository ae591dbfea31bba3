#include "source/postgres/postgres.h"

#include "base/error.h"

namespace lakeload::postgres {

std::unique_ptr<capture::Database> Open(const std::string&, const Options&) {
  Fail(ErrorKind::kInternal, "this part is not built yet");
}
std::unique_ptr<capture::Snapshot> ImportSnapshot(const std::string&, const Options&, const std::string&) {
  Fail(ErrorKind::kInternal, "this part is not built yet");
}

}  // namespace lakeload::postgres
