#include "load/accountant.h"

#include <algorithm>

#include "base/ids.h"
#include "base/log.h"
#include "base/signals.h"
#include "base/threads.h"
#include "load/judgement.h"
#include "load/rejected_rows.h"
#include "load/webhook.h"

namespace lakeload {
namespace {

// Bounds the work of a run that finds the audit far behind.
constexpr int64_t kMostLoadsAuditedAtOnce = 100;

bool IsQuiet(const AuditRow& row) {
  return row.status != "failed" && row.status != "abandoned" && ChangesIn(row.counts) + row.counts.rejected == 0 &&
         row.added_columns.empty() && row.alerts.empty();
}

void WarnOfLateAccount(const TableAccount& account, const Error& cause) {
  Warn("{}: this run is accounted for by the next: {}", account.name.ToString(), cause.what());
}

void DeliverPendingRejects(TableAccount& account, Destination& destination) {
  Ledger& ledger = account.ledger();
  try {
    for (int64_t& number = account.activity->delivered_through; number < account.activity->counted_through; ++number) {
      const Manifest& load = ledger.Read(number + 1);
      if (load.context.rejected > 0 && !ledger.OutcomeOf(load.number).value().abandoned)
        DeliverRejects(destination, *account.table, load);
    }
  } catch (const std::exception& failure) {
    const Error error = Error::From(failure);
    if (!ledger.outlives_run()) {
      Fail(error.kind(), "{}: the load has landed, but its rejected rows are only in the input: {}",
           account.name.ToString(), error.what());
    }
    Warn("{}: its rejected rows are kept in {} until a later run can write them to their table: {}",
         account.name.ToString(), ledger.Locate(), error.what());
  }
}

}  // namespace

Accountant::Accountant(Destination& destination, RunOptions run, Watch watch)
    : destination_(destination), run_(std::move(run)), watch_(watch) {
  CheckWebhook(run_);
}

bool Accountant::has_alerts() const {
  return std::ranges::any_of(raised_, [](const auto& table) { return !table.second.empty(); });
}

void Accountant::Settle(LoadReport& report, std::vector<TableAccount> accounts, Occasion occasion) {
  if (run_.dry_run) return;
  occasion.follows = follows();
  occasion.place = place_;
  occasion.started_at_ms = started_at_ms_;
  for (const TableReport& table : report.tables) {
    const auto own = std::ranges::find(accounts, table.table, &TableAccount::name);
    (own != accounts.end() ? *own : accounts.emplace_back(table.table)).report = table;
  }
  if (accounts.empty() && report.error) accounts.emplace_back();
  std::erase_if(accounts, [&](const TableAccount& account) {
    const bool is_watched = account.expected != Expectations() && occasion.is_judged();
    return (account.is_idle() && !is_watched) || (account.is_repeat() && place_ == SeriesPlace::kEarlier);
  });
  for (const TableAccount& account : accounts) totals_.try_emplace(account.name);

  const int width = std::max(destination_.commit_width(), CoreCount());
  ParallelFor(accounts.size(), width,
              [&](size_t index) { OpenAccount(accounts[index], report, occasion, totals_.at(accounts[index].name)); });
  for (TableAccount& account : accounts) Raise(account, report, occasion);
  const std::string error = report.error ? report.error->what() : "";
  is_same_failure_ = std::exchange(last_error_, error) == error && report.error;
  // The call comes first, as a person should not have to wait for a warehouse to start.
  const bool is_news = report.error ? !is_same_failure_ : std::ranges::any_of(accounts, &TableAccount::has_new_alert);
  if (is_news && !run_.webhook.empty()) PostToWebhook(run_, destination_.Describe(), report);
  Audit(accounts, report);
  ParallelFor(accounts.size(), width, [&](size_t index) { CloseAccount(accounts[index], report); });
  has_settled_ = true;
  StartLoad();
}

void Accountant::OpenAccount(TableAccount& account, const LoadReport& report, const Occasion& occasion,
                             Counts& totals) {
  try {
    if (account.table == nullptr && account.is_named() && destination_.is_reachable()) {
      account.opened = std::make_unique<TrackedTable>(account.name, destination_.OpenTable(account.name));
      account.table = account.opened.get();
      account.table->Look();
    }
    // A table that has never been loaded may be someone else's, and gets no file.
    if (account.table != nullptr && account.table->ledger() != nullptr && account.ledger().head() > 0) {
      account.activity = Activity::Of(account.ledger());
      account.activity->CatchUp(account.ledger());
      const bool left_no_load = account.report ? account.report->number == 0 : !account.is_idle();
      if (left_no_load && !report.error) account.activity->CountRun(started_at_ms_, 0);
    }
    if (!report.error && watch_ != Watch::kNothing) Judge(account, occasion, totals);
  } catch (const std::exception& failure) {
    account.obstacle = Error::From(failure);
    account.activity.reset();
    if (report.error) return;
    WarnOfLateAccount(account, *account.obstacle);
    if (account.expected != Expectations())
      account.standing = {{"unjudged", std::format("its expectations cannot be judged: {}", account.obstacle->what())}};
  }
}

void Accountant::Raise(TableAccount& account, LoadReport& report, const Occasion& occasion) {
  if (report.error || !occasion.is_judged()) return;
  Raised& raised = raised_[account.name];
  const Raised before = follows() ? std::exchange(raised, {}) : raised;
  for (const Alert& alert : account.standing) {
    raised.insert_or_assign(alert.expectation, alert);
    if (occasion.load_id_is_explicit || !before.contains(alert.expectation)) account.alerts.push_back(alert);
  }
  account.standing = raised | std::views::values | std::ranges::to<std::vector>();
  if (account.alerts.empty()) return;
  if (!account.report)
    report.tables.push_back({.table = account.name, .status = LoadStatus::kSkipped, .detail = "there is nothing new"});
  std::ranges::find(report.tables, account.name, &TableReport::table)->alerts = account.alerts;
}

// Those of the ledger's loads that the audit lacks, and one for this run if it has left the ledger none.
std::vector<AuditRow> Accountant::AuditRowsOf(const TableAccount& account, const LoadReport& report) const {
  const TableReport own =
      account.report.value_or(TableReport{.status = report.error ? LoadStatus::kFailed : LoadStatus::kLoaded});
  const bool is_in_ledger = own.status == LoadStatus::kLoaded && own.number != 0;
  std::vector<AuditRow> rows;
  const auto add = [&](AuditRow row, bool is_own) {
    if (is_own) row.alerts = account.alerts;
    if (is_own && destination_.speaks_sql()) row.cost = own.cost;
    if (!row.schema.empty() && (!follows() || !has_settled_ || !IsQuiet(row))) rows.push_back(std::move(row));
  };
  if (const std::optional<Activity>& activity = account.activity) {
    const int64_t first = std::max(activity->audited_through, activity->counted_through - kMostLoadsAuditedAtOnce) + 1;
    for (int64_t number = first; number <= activity->counted_through; ++number) {
      add(AuditRowOf(account.name, account.ledger().Read(number), account.ledger().OutcomeOf(number).value()),
          is_in_ledger && number == own.number);
    }
  }
  if (is_in_ledger || is_same_failure_ || ((account.is_repeat() || account.is_idle()) && !account.has_new_alert()))
    return rows;
  const bool failed = own.status == LoadStatus::kFailed;
  const bool is_empty = own.status == LoadStatus::kLoaded && own.counts.read == 0;
  add({.schema = run_.AuditSchema(),
       .id = NewUuid(),
       .started_at_ms = started_at_ms_,
       .finished_at_ms = NowMillis(),
       .pipeline = run_.pipeline,
       .load_id = report.load_id,
       .table = account.is_named() ? account.name.ToString() : "",
       .status = failed     ? "failed"
                 : is_empty ? "empty"
                            : "skipped",
       .counts = own.counts,
       .version = failed ? std::nullopt : own.version,
       .error = failed && report.error ? report.error->what() : "",
       .note = failed ? "" : own.detail},
      /*is_own=*/true);
  return rows;
}

void Accountant::Audit(std::vector<TableAccount>& accounts, const LoadReport& report) {
  const auto is_out_of_reach = [](const TableAccount& account) {
    return account.obstacle && account.obstacle->kind() == ErrorKind::kRetry;
  };
  if (run_.AuditSchema().empty() || audit_is_refused_ || !destination_.is_reachable() || StopWasRequested() ||
      std::ranges::any_of(accounts, is_out_of_reach)) {
    return;
  }
  TableName table = AuditTableIn(run_.AuditSchema());
  try {
    // A mistyped command leaves nothing behind at a place where no load has been.
    if (report.error && report.error->kind() == ErrorKind::kUsage && !destination_.OpenTable(table)->Refresh()) return;
    std::map<std::string, std::vector<AuditRow>> by_schema;
    for (const TableAccount& account : accounts) {
      for (AuditRow& row : AuditRowsOf(account, report)) by_schema[row.schema].push_back(std::move(row));
    }
    for (const auto& [schema, rows] : by_schema) {
      table = AuditTableIn(schema);
      destination_.Record(AuditRecords(rows));
    }
    for (TableAccount& account : accounts) {
      if (account.activity) account.activity->audited_through = account.activity->counted_through;
    }
  } catch (const std::exception& failure) {
    const Error error = Error::From(failure);
    audit_is_refused_ = error.kind() == ErrorKind::kDenied || error.kind() == ErrorKind::kRefused;
    Warn(
        "the audit table {} is not written, which does not affect the loads. --audit-schema moves it, and --no-audit "
        "turns it off. The cause: {}",
        table.ToString(), Trim(error.what()));
  }
}

void Accountant::CloseAccount(TableAccount& account, const LoadReport& report) {
  if (!account.activity || (report.error && !destination_.is_reachable())) return;
  DeliverPendingRejects(account, destination_);
  Activity& activity = *account.activity;
  const LoadStatus status = account.report ? account.report->status : LoadStatus::kSkipped;
  // A repeat of an earlier load says nothing of how the last one went.
  const auto is_of_last_run = [&] {
    const Activity::Run last = activity.last_run.value_or(Activity::Run());
    const bool another_failed = last.status == "failed" && !last.load_id.empty() && last.load_id != report.load_id;
    return account.report->number == activity.counted_through && !another_failed;
  };
  if (!account.is_repeat() || account.has_new_alert() || is_of_last_run()) {
    activity.last_run = {NowMillis(), report.load_id, kLoadStatusNames[std::to_underlying(status)],
                         status == LoadStatus::kFailed ? account.report->detail : "", account.standing};
  }
  // A run by hand that names none must not end the watch.
  if (account.expected.fresh_seconds != 0)
    activity.fresh_seconds = std::max<int64_t>(account.expected.fresh_seconds, 0);
  try {
    StoreVerdict(account);
    activity.Store(account.ledger());
  } catch (const Error& error) {
    WarnOfLateAccount(account, error);
  }
}

}  // namespace lakeload
