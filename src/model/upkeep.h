#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "model/destination.h"

// What maintenance is asked to do to a table, and what it did. docs/maintenance.md has the rules.
namespace lakeload {

inline constexpr int64_t kWeekMillis = int64_t{7} * 86'400'000;

// What a ledger says of the files that its loads staged.
struct StagedPaths {
  std::set<std::string> retained;  // Of the pending load, and of those whose changes are still kept.
  std::set<std::string> expired;
  bool replacement_is_pending = false;  // It may need any earlier version of the table, and any load since.
};

struct Upkeep {
  std::optional<int64_t> retention_ms;  // Of files that earlier versions need. The table's setting by default.
  std::optional<int64_t> changes_ms;    // Of the files that loads have staged, from their seal. A week by default.
  std::optional<int64_t> abandoned_ms;  // A younger file that nothing names may be a running writer's.
  int64_t memory_bytes = 0;
  bool force = false;
  bool dry_run = false;

  // The rest comes from the table's ledger.
  Names key;
  int64_t hidden_since_ms = 0;  // Hidden changes that were sealed before this have expired.
  // Reads a ledger as it is now. Loads sealed before `since_ms` may be left out, unless their files are retained.
  std::function<const StagedPaths&(const LedgerPlace& ledger, int64_t since_ms)> read_ledger;
};

// After a dry run, what would have been done. The table's hidden changes count too.
struct UpkeepReport {
  int64_t compacted_files = 0;
  int64_t written_files = 0;  // A dry run cannot tell.
  int64_t deleted_files = 0;
  int64_t deleted_bytes = 0;
  int64_t deleted_log_files = 0;
  Names sql;
  Names notes;  // What was left undone, and why.
};

inline constexpr const char* kPendingReplacementNote =
    "no file is deleted while a replay or a load that replaces another is pending";

}  // namespace lakeload
