#pragma once

#include <memory>
#include <string>

#include "load/loader.h"
#include "source/capture/job.h"

namespace lakeload {

bool IsDatabase(std::string_view source);
std::unique_ptr<capture::Database> OpenDatabase(const std::string& url);

// Brings a job's tables up to date. Only a log follows by itself.
void RunJob(const capture::Job& job, capture::Database& database, LoadRunner& runner);

}  // namespace lakeload
