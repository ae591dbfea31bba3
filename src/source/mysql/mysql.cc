#include "source/mysql/mysql.h"

#include "base/error.h"

namespace lakeload::mysql {

std::unique_ptr<capture::Database> Open(const std::string&, const Options&) {
  Fail(ErrorKind::kInternal, "this part is not built yet");
}

}  // namespace lakeload::mysql
