#include "ops/maintain.h"

#include "base/clock.h"

namespace lakeload::ops {
namespace {

// Follows a ledger, and reads each manifest once.
class StagedPathsReader {
 public:
  explicit StagedPathsReader(const LedgerPlace& place) : ledger_(place) {}

  const StagedPaths& Read(int64_t retained_since_ms, int64_t since_ms) {
    ledger_.Refresh();
    const Manifest* pending = ledger_.Pending();
    paths_.replacement_is_pending = pending != nullptr && pending->rebuilds();
    for (int64_t number = ledger_.head(); number > read_through_; --number) {
      const Manifest& load = ledger_.Read(number);
      const bool is_retained = &load == pending || load.sealed_at_ms > retained_since_ms;
      if (!is_retained && load.sealed_at_ms < since_ms) break;
      for (const StagedFile& file : load.files) (is_retained ? paths_.retained : paths_.expired).insert(file.path);
      ledger_.Forget();
    }
    read_through_ = ledger_.head();
    return paths_;
  }

 private:
  Ledger ledger_;
  StagedPaths paths_;
  int64_t read_through_ = 0;
};

}  // namespace

void Maintain(TrackedTable& table, Upkeep upkeep, UpkeepReport& report) {
  if (const Manifest* latest = table.ledger()->Latest()) {
    upkeep.key = latest->memory.key;
    // A pending load may yet be abandoned, with its lifetime for tombstones.
    if (latest->rule.fold && table.ledger()->Pending() == nullptr) upkeep.hidden_since_ms = latest->hidden_since_ms();
  }
  std::map<std::string, StagedPathsReader> readers;
  upkeep.read_ledger = [&](const LedgerPlace& place, int64_t since_ms) -> const StagedPaths& {
    const int64_t retained_since_ms = NowMillis() - upkeep.changes_ms.value_or(kWeekMillis);
    return readers.try_emplace(place.folder, place).first->second.Read(retained_since_ms, since_ms);
  };
  table.table().Maintain(upkeep, report);
}

}  // namespace lakeload::ops
