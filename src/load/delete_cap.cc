#include "load/delete_cap.h"

#include "base/error.h"

namespace lakeload {

void DeleteCap::Check(const TrackedTable& table, const Manifest& /*draft*/) {
  Fail(ErrorKind::kUsage, "{}: a cap of {}% on deletes cannot be checked yet", table.name().ToString(), *percent_);
}

}  // namespace lakeload
