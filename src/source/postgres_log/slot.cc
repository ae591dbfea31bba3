#include "source/postgres_log/slot.h"

#include <poll.h>

#include "base/clock.h"
#include "base/ids.h"
#include "base/log.h"

namespace lakeload::postgres_log {
namespace {

constexpr size_t kLongestName = 63;
constexpr int kQuietWaitMillis = 3000;

// For what a run that has just ended may still hold in the server.
bool BecomesTrue(const std::function<bool()>& condition) {
  for (Backoff backoff(22, std::chrono::milliseconds(1), std::chrono::milliseconds(500)); !condition();) {
    if (!backoff.Wait()) return false;
  }
  return true;
}

}  // namespace

Slot::Slot(Connection& connection, std::string name) : connection_(connection), name_(std::move(name)) {
  if (name_.size() > kLongestName || name_.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != name_.npos) {
    Fail(ErrorKind::kUsage, "--slot {}: a slot's name has up to {} lower-case letters, digits and underscores",
         Excerpt(name_), kLongestName);
  }
}

std::optional<Slot::State> Slot::Look() const {
  // Only newer servers have invalidation_reason.
  const Json rows =
      RowsOf(connection_,
             "SELECT *, database = current_database() AS is_here, (pg_current_wal_lsn() - restart_lsn)::int8 "
             "AS held FROM pg_replication_slots WHERE slot_name = " +
                 Connection::QuoteText(name_));
  if (rows.empty()) return std::nullopt;
  const Json& row = rows[0];
  if (row["is_here"] != true || row["plugin"] != "pgoutput")
    Fail(ErrorKind::kRefused, "the slot {} is not one for this database and pgoutput. Name another with --slot", name_);
  return State{.confirmed = ParseLsn(MemberOr<std::string>(row, "confirmed_flush_lsn", "0/0")),
               .is_lost = row["wal_status"] == "lost" || !MemberOr<std::string>(row, "invalidation_reason", "").empty(),
               .is_active = row["active"] == true,
               .held_bytes = MemberOr<int64_t>(row, "held", 0)};
}

void Slot::Lock() {
  // The lock of a run whose machine has vanished would otherwise last for hours.
  connection_.Execute("SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3");
  const std::string attempt =
      std::format("SELECT pg_try_advisory_lock({})", std::stoll(DigestOf(name_).substr(0, 15), nullptr, 16));
  if (BecomesTrue([&] { return connection_.Run(attempt)[0][0] == "t"; })) return;
  Fail(ErrorKind::kRetry, "another run is using the slot {}. Run this again when that has ended", name_);
}

void Slot::CallWhenFree(const std::string& function, const std::string& arguments) {
  BecomesTrue([this] { return !Look().value_or(State()).is_active; });
  connection_.Execute(std::format("SELECT {}({}{})", function, Connection::QuoteText(name_), arguments));
}

void Slot::Drop() { CallWhenFree("pg_drop_replication_slot"); }

void Slot::Advance(Lsn lsn) { CallWhenFree("pg_replication_slot_advance", std::format(", '{}'", FormatLsn(lsn))); }

void Slot::AwaitConfirmed(Lsn lsn) const {
  BecomesTrue([&] { return Look().value_or(State{.confirmed = lsn}).confirmed >= lsn; });
}

SnapshotSlot::SnapshotSlot(const std::string& url, Slot& slot)
    : slot_(slot),
      temporary_(slot.connection_, std::format("{}snapshot_{}", capture::kOwnPrefix, DigestOf(slot.name()))),
      replication_(url, Connection::Kind::kReplication) {
  // While the server waits for open transactions, it does not notice that the run that asked for this slot is dead.
  BecomesTrue([this] {
    return slot_.connection_
        .Run("SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE temporary AND slot_name = " +
             Connection::QuoteText(temporary_.name()))
        .empty();
  });
  const std::string command =
      std::format("CREATE_REPLICATION_SLOT {} TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT", temporary_.name());
  if (PQsendQuery(replication_.get(), command.c_str()) == 0) replication_.FailFrom(nullptr);
  if (pollfd socket{.fd = PQsocket(replication_.get()), .events = POLLIN}; poll(&socket, 1, kQuietWaitMillis) == 0)
    Info("the snapshot waits for the transactions that are open in the server to end");
  const Connection::Result made(PQgetResult(replication_.get()), &PQclear);
  if (PQresultStatus(made.get()) != PGRES_TUPLES_OK) replication_.FailFrom(made.get());
  start_ = ParseLsn(PQgetvalue(made.get(), 0, 1));
  snapshot_name_ = PQgetvalue(made.get(), 0, 2);
}

void SnapshotSlot::Keep() {
  slot_.connection_.Execute(
      std::format("SELECT pg_copy_logical_replication_slot('{}', '{}', false)", temporary_.name(), slot_.name()));
}

}  // namespace lakeload::postgres_log
