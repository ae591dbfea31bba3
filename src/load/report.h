#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/cost.h"
#include "base/error.h"
#include "base/text.h"
#include "model/changes.h"
#include "model/names.h"

namespace lakeload {

enum class LoadStatus : uint8_t { kLoaded, kSkipped, kPlanned, kFailed };
inline const Names kLoadStatusNames = {"loaded", "skipped", "planned", "failed"};

inline constexpr int kAlertExitCode = 3;

// An expectation that a table did not meet.
struct Alert {
  std::string expectation;  // "rows", "change", "fresh", "volume", or "unjudged" if that could not be told.
  std::string message;
  bool is_repeat = false;  // An earlier run of the same load has raised it.
};

struct TableReport {
  TableName table;
  LoadStatus status = LoadStatus::kFailed;
  std::string detail;  // Why it was skipped or failed, or what is planned.
  Counts counts;
  bool exists = false;
  std::optional<int64_t> version;
  Names sql;  // What a dry run would send.
  std::string stream;
  double commit_seconds = 0;
  int64_t number = 0;  // In the table's ledger, of the load that landed or was repeated. Zero if there is none.
  Cost cost;
  std::vector<Alert> alerts;
};

struct LoadReport {
  std::string load_id;
  std::vector<TableReport> tables;
  // What the source may be told: every table has durably got all that it covers.
  std::optional<Checkpoint> checkpoint;
  bool source_expects_checkpoints = false;
  std::optional<Error> error;
};

// The alert's message, after its table's name.
std::string NamedAlert(const TableReport& table, const Alert& alert);
Json AlertsToJson(const std::vector<Alert>& alerts);
std::vector<Alert> AlertsFromJson(const Json& json);
// As --json has it, less the state.
Json ReportToJson(const LoadReport& report);

}  // namespace lakeload
