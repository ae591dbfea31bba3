#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <set>
#include <string>

#include "destination/databricks/catalog.h"
#include "model/manifest.h"

namespace lakeload::databricks {

// The record, beside the ledger, of the statements that have been sent for one sealed load. A warehouse has no way to
// make a statement run once, and goes on with it after its sender has died, so:
//
// - Each try is claimed by number before it is sent, and only after the try before it has ended.
// - The statement reads a fence file, made before the seal and deleted when the load ends. A late one then fails.
// - The outcome is stored before the fence goes, since a repeat would report other counts.
class Journal {
 public:
  // `ledger_folder` is the table's. The references must outlive it.
  Journal(Catalog& catalog, const std::string& ledger_folder, const Manifest& load, std::string table);

  std::string fence() const { return folder_ + "/fence.parquet"; }
  // Before the seal.
  void Open();

  // Counts that are worked out before the statement is sent. The first to be noted stand, as a later look may see the
  // load's own rows.
  std::optional<Counts> Forecast();
  void NoteForecast(const Counts& counts);
  bool HasEnded() { return StoredOutcome().has_value(); }

  // The names of the tables that have been made for the load's work. Each is noted before it is made.
  void NoteScratchTable(const std::string& name);
  Names ScratchTables();

  // `may_be_repeat` says that an earlier try may have landed too.
  using Counter = std::function<Counts(const Statement& succeeded, bool may_be_repeat)>;

  // Sends what `prepare` gives, which must be harmless to repeat and may be empty, until a try has succeeded.
  // An exception from `count` leaves the load pending.
  Outcome Apply(const std::function<std::string()>& prepare, const Counter& count);
  // `count` gives nothing for a statement that succeeded without landing any of the load.
  Outcome Abandon(const std::function<std::optional<Counts>(const Statement&, bool may_be_repeat)>& count);

  // When the load's commits can have been made, by the storage's clock, which also dates a table's commits.
  struct Window {
    int64_t after_ms = std::numeric_limits<int64_t>::max();
    int64_t until_ms = std::numeric_limits<int64_t>::max();
    int tries = 0;
  };
  Window ReadWindow();

 private:
  std::string TryPath(int number) const;
  std::optional<Outcome> StoredOutcome();
  std::optional<Outcome> ReadOutcome(std::string_view name);
  bool ClaimOutcome(std::string_view name, const Outcome& outcome);
  int CountTries();
  Statement Settle(int number, std::optional<double> patience_seconds, bool waits_for_id);
  std::optional<Statement> Send(int number, const std::string& sql);
  bool IsTakenOver(int number);
  Outcome Conclude(const Outcome& outcome);

  Catalog& catalog_;
  const Manifest& load_;
  std::string table_;
  std::string ledger_folder_;
  std::string folder_;
  std::set<int> ended_;  // The tries that are known to have.
};

QueryTags TagsOf(const Manifest& load, const std::string& table);

}  // namespace lakeload::databricks
