#pragma once

#include "model/source.h"
#include "source/capture/job.h"

// The captures that every database has. Each reads once, as one load.
namespace lakeload::capture {

void CaptureAll(const Job& job, Database& database, LoadRunner& runner);
void CaptureByCursor(const Job& job, Database& database, LoadRunner& runner);
void CaptureByDiff(const Job& job, Database& database, LoadRunner& runner);

}  // namespace lakeload::capture
