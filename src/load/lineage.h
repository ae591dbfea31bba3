#pragma once

#include <map>
#include <string>
#include <vector>

#include "load/ledger.h"

namespace lakeload {

// Starts the id of a load that only edits a checkpoint.
inline constexpr const char* kCheckpointEditPrefix = "state-";

// A load's place among the others: a replacement stands in that of the first load that had its id.
int64_t PlaceOf(Ledger& ledger, const Manifest& load);

// The loads that a table stands for once a replacement or a replay has landed, from the earliest that it touches: with
// those that were replaced or left out gone, and with the options that replays have corrected. It depends on the
// ledger's earlier records alone, so every run that applies the load finds the same.
class Lineage {
 public:
  // `load` need not be sealed yet. The references must outlive it. Throws for a correction that cannot be applied.
  Lineage(Ledger& ledger, const Manifest& load);

  // What the table is left with.
  const Manifest& last() const { return steps_.rbegin()->second; }

  // Throws if the loads no longer suit each other, or the rows before them.
  Replacement Plan(const std::string& table) const;

 private:
  void Take(const Replay& replay);
  void CorrectBy(const Replay& replay, Manifest& step) const;
  void AddEmptyStepIfNeeded();
  bool WasGivenItsOrder(int64_t place, const TableMemory& memory) const;
  void HandOn();
  void CheckContinuity(const Replacement& replacement, const std::string& table) const;

  Ledger& ledger_;
  const Manifest& load_;
  std::vector<const Manifest*> landed_;
  const Manifest* before_ = nullptr;   // The last load that stays as it is.
  std::map<int64_t, Manifest> steps_;  // By place.
  std::vector<const Replay*> correcting_;
  bool owes_flag_ = false;
};

// What the next load of a table, which may replace an earlier one, takes over from the ledger.
FoldState InheritedFoldState(Ledger& ledger, const Manifest& load);

}  // namespace lakeload
