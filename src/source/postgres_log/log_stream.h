#pragma once

#include <deque>
#include <functional>
#include <unordered_map>

#include "base/clock.h"
#include "source/postgres_log/receiver.h"
#include "source/postgres_log/table_stream.h"

namespace lakeload::postgres_log {

// Deals the messages of a slot out to its tables, and lets a load commit between transactions.
class LogStream {
 public:
  // `on_durable` is told the lowest checkpoint of the tables after each commit, the last of which follows the reading.
  LogStream(LoadSink& sink, std::deque<TableStream>& tables, const RunOptions& options,
            std::function<void(Lsn)> on_durable);

  // Where the table that is furthest behind stands.
  Lsn LowestFloor() const;

  // Reads every transaction that committed before `end`; or, with no end, until a signal asks it to wind down.
  void Read(Receiver& receiver, std::optional<Lsn> end);
  // Gives every table its last checkpoint.
  void Finish();

 private:
  bool IsDone() const;
  void ReadFrame(std::string_view bytes);
  void ReadMessage(MessageReader& message);
  void ForTablesOf(Oid oid, const auto& action);
  void Flush();
  void Checkpoint(bool includes_idle);

  LoadSink& sink_;
  std::deque<TableStream>& tables_;
  const RunOptions& options_;
  std::function<void(Lsn)> on_durable_;
  std::unordered_multimap<Oid, TableStream*> by_oid_;

  std::optional<Lsn> end_;
  Lsn reached_;  // Every transaction that committed before this has been dealt out.
  bool is_in_transaction_ = false;
  Xid transaction_ = 0;
  Stamp stamp_;
  RowChange change_;
  int64_t unflushed_bytes_ = 0;
  int64_t changes_ = 0;  // Since the last checkpoint.
  Stopwatch since_checkpoint_;
  Stopwatch since_idle_checkpoint_;
  // What the next commit will make durable. It is shared with the action that waits for that commit, if there is one.
  std::shared_ptr<Lsn> covered_ = std::make_shared<Lsn>();
};

}  // namespace lakeload::postgres_log
