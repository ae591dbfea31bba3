#pragma once

#include <optional>
#include <string>

#include "source/postgres_log/catalog.h"

namespace lakeload::postgres_log {

// A replication slot, which need not exist. The connection must outlive it.
class Slot {
 public:
  struct State {
    Lsn confirmed = 0;
    bool is_lost = false;  // The server has removed log that it needs.
    bool is_active = false;
    int64_t held_bytes = 0;
  };

  Slot(Connection& connection, std::string name);

  const std::string& name() const { return name_; }
  // Nothing if there is no such slot. Throws if it is not one for this database and pgoutput.
  std::optional<State> Look() const;

  // Keeps other runs from the slot and its list of tables, until the connection closes.
  void Lock();
  void Drop();
  // Lets the server forget what committed before `lsn`, while nothing streams.
  void Advance(Lsn lsn);
  // Waits a little for the server to have heard that from a stream. If it does not, the next run tells it.
  void AwaitConfirmed(Lsn lsn) const;

 private:
  friend class SnapshotSlot;

  // Calls one of the server's functions on the slot, once its last reader has left.
  void CallWhenFree(const std::string& function, const std::string& arguments = "");

  Connection& connection_;
  std::string name_;
};

// A temporary slot, which gives a view of the database and the place in the log where the view ends. It goes with its
// process, so a snapshot that is killed leaves nothing that holds the log.
class SnapshotSlot {
 public:
  // Waits for the transactions that are open. `slot` must be locked, and outlive this.
  SnapshotSlot(const std::string& url, Slot& slot);

  const std::string& snapshot_name() const { return snapshot_name_; }
  Lsn start() const { return start_; }

  // Makes the lasting slot, which must not exist, at the same place.
  void Keep();

 private:
  Slot& slot_;
  Slot temporary_;
  Connection replication_;
  std::string snapshot_name_;
  Lsn start_ = 0;
};

}  // namespace lakeload::postgres_log
