#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "model/changes.h"
#include "model/names.h"

namespace lakeload {

enum class LoadStatus : uint8_t { kLoaded, kSkipped, kPlanned, kFailed };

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
};

struct LoadReport {
  std::string load_id;
  std::vector<TableReport> tables;
  // What the source may be told: every table has durably got all that it covers.
  std::optional<Checkpoint> checkpoint;
  bool source_expects_checkpoints = false;
  std::optional<Error> error;
};

}  // namespace lakeload
