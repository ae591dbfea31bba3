#pragma once

#include <string>

#include "model/source.h"
#include "source/capture/bookmark.h"
#include "source/capture/job.h"

namespace lakeload::postgres_log {

// Brings the tables up to date. With --uninstall it removes what the capture keeps in the database instead.
void Run(const capture::Job& job, capture::Database& database, LoadRunner& runner);

// The settings, grants and objects that the job lacks, with the statements that would make them. Changes nothing.
std::vector<Finding> Check(const capture::Job& job, capture::Database& database, LoadRunner& runner);

// Makes the database keep nothing more for the table that has this bookmark, and says what it has removed. `url` is the
// one that the database was opened with. Harmless to repeat.
Names Release(const std::string& url, capture::Database& database, const TableName& table,
              const capture::Bookmark& bookmark, LoadRunner& runner);

}  // namespace lakeload::postgres_log
