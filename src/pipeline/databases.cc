#include "pipeline/databases.h"

#include "source/capture/captures.h"
#include "source/mysql/mysql.h"
#include "source/odbc/odbc.h"
#include "source/postgres/postgres.h"
#include "source/postgres_log/log_capture.h"
#include "source/sqlite/sqlite.h"
#include "source/trigger/trigger_capture.h"

namespace lakeload {
namespace {

using Opener = std::unique_ptr<capture::Database> (*)(const std::string&);

Opener OpenerOf(std::string_view source) {
  static constexpr std::pair<std::string_view, Opener> kOpeners[] = {
      {"postgresql:", postgres::Open}, {"postgres:", postgres::Open}, {"mysql:", mysql::Open},
      {"mariadb:", mysql::Open},       {"sqlite:", sqlite::Open},     {"odbc:", odbc::Open}};
  for (const auto& [scheme, open] : kOpeners) {
    if (source.starts_with(scheme)) return open;
  }
  return nullptr;
}

}  // namespace

bool IsDatabase(std::string_view source) { return OpenerOf(source) != nullptr; }

std::unique_ptr<capture::Database> OpenDatabase(const std::string& url) { return OpenerOf(url)(url); }

void RunJob(const capture::Job& job, capture::Database& database, LoadRunner& runner) {
  switch (job.capture) {
    case Capture::kFull:
      return capture::CaptureAll(job, database, runner);
    case Capture::kCursor:
      return capture::CaptureByCursor(job, database, runner);
    case Capture::kDiff:
      return capture::CaptureByDiff(job, database, runner);
    case Capture::kTrigger:
      return trigger::Run(job, database, runner);
    case Capture::kLog:
      return postgres_log::Run(job, database, runner);
  }
}

}  // namespace lakeload
