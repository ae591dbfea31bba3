#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/clock.h"
#include "load/audit.h"
#include "load/table_account.h"
#include "model/destination.h"

namespace lakeload {

// Accounts for one job's loads once they have ended: judges expectations, calls the webhook, writes the audit and
// delivers rejected rows. What a killed run has left of this, the next run on the table does. A step that fails only
// warns, unless rows would be lost. For one thread at a time.
class Accountant {
 public:
  enum class Watch : uint8_t {
    kNothing,  // It judges no expectation.
    kRun,
    kFollower,  // The job never ends: quiet loads are not audited, and an alert is raised once while it stands.
  };

  // The destination must outlive it.
  Accountant(Destination& destination, RunOptions run, Watch watch);

  void StartLoad() { started_at_ms_ = NowMillis(); }
  void set_place(SeriesPlace place) { place_ = place; }
  bool follows() const { return watch_ == Watch::kFollower; }

  // `accounts` give the names, tables and expectations of those that the load has opened. The report gains their
  // alerts, and an entry for any that has an alert and was not in it.
  void Settle(LoadReport& report, std::vector<TableAccount> accounts = {}, Occasion occasion = {});

  // Whether the run is to exit 3.
  bool has_alerts() const;

 private:
  using Raised = std::map<std::string, Alert>;  // By expectation.

  void OpenAccount(TableAccount& account, const LoadReport& report, const Occasion& occasion, Counts& totals);
  void Raise(TableAccount& account, LoadReport& report, const Occasion& occasion);
  std::vector<AuditRow> AuditRowsOf(const TableAccount& account, const LoadReport& report) const;
  void Audit(std::vector<TableAccount>& accounts, const LoadReport& report);
  void CloseAccount(TableAccount& account, const LoadReport& report);

  Destination& destination_;
  const RunOptions run_;
  const Watch watch_;
  SeriesPlace place_ = SeriesPlace::kAlone;
  int64_t started_at_ms_ = NowMillis();

  std::map<TableName, Counts> totals_;
  std::map<TableName, Raised> raised_;
  std::string last_error_;
  bool is_same_failure_ = false;  // As the last load's, since a follower tries again and again.
  bool has_settled_ = false;
  bool audit_is_refused_ = false;
};

}  // namespace lakeload
