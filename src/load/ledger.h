#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "load/ledger_index.h"
#include "model/destination.h"
#include "model/manifest.h"

namespace lakeload {

// One table's record of loads: manifests numbered from 1, each followed by its outcome before the next is sealed.
// Opening it reads an index and the few manifests after that, however long it has grown.
// The manifests that it hands out live until it is told to forget them.
class Ledger {
 public:
  explicit Ledger(LedgerPlace place);

  // Takes in what other runs have sealed and finished since.
  void Refresh();

  // The number of the last manifest; zero when there is none.
  int64_t head() const { return head_; }

  const Manifest& Read(int64_t number);
  // Nothing while the load is pending.
  std::optional<Outcome> OutcomeOf(int64_t number);

  // The load that is sealed but not finished, or null.
  const Manifest* Pending();

  // These give the last such load that was not abandoned, or null. A pending load counts.
  const Manifest* Latest();
  const Manifest* LandedBefore(int64_t number);
  const Manifest* LeavingOut(const Manifest& load);  // A replay.
  const Manifest* WithLoadId(const std::string& load_id);
  const Manifest* FromPath(const std::string& identity);
  const Manifest* Appending(const std::string& digest);
  // What the last such load left for this source. An empty value says that the checkpoint is forgotten.
  std::optional<std::string> CheckpointOf(const std::string& source);
  const Manifest* WithCheckpointOf(const std::string& source);
  // The same for every source, the newest first. This also reads the last manifest of each load id and path.
  std::vector<const Manifest*> WithCheckpoints();

  // The commit point. `manifest` must have the number after the head. False if another run took that number.
  // After an exception it may have been sealed all the same.
  bool Seal(const Manifest& manifest);

  // Makes durable a manifest whose writer may have died before it did.
  void Sync();

  // Records how the pending load ended, unless another run has.
  void Finish(Outcome outcome);

  // Lets go of the records that it has read, all but the last, so that a run of many loads does not grow.
  void Forget();

  std::string Locate() const;
  const LedgerPlace& place() const { return place_; }
  bool outlives_run() const { return place_.outlives_run; }

 private:
  std::string PathOf(int64_t number, std::string_view suffix) const;
  bool TryToRead(int64_t number);
  const Manifest* Find(const std::string& key);

  LedgerPlace place_;
  LedgerIndex index_;
  LedgerIndex::Entries unindexed_;  // The facts of the finished manifests after the index.
  LedgerIndex::Entries pending_facts_;
  int64_t finished_ = 0;
  int64_t head_ = 0;
  std::map<int64_t, Manifest> manifests_;
  std::map<int64_t, Outcome> outcomes_;
};

}  // namespace lakeload
