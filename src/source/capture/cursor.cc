#include "source/capture/captures.h"

namespace lakeload::capture {

void CaptureByCursor(const Job&, Database&, LoadRunner&) { Fail(ErrorKind::kInternal, "this part is not built yet"); }

}  // namespace lakeload::capture
