#include "source/postgres_log/log_stream.h"

#include "base/signals.h"

namespace lakeload::postgres_log {
namespace {

constexpr int64_t kBatchBytes = int64_t{4} << 20U;
constexpr int64_t kChangesPerCheckpoint = 32'768;
constexpr double kCheckpointSeconds = 0.25;
// A table with no changes stores its position this many times less often, as that is a write to its ledger.
constexpr double kIdlePatience = 3;

}  // namespace

LogStream::LogStream(LoadSink& sink, std::deque<TableStream>& tables, const RunOptions& options,
                     std::function<void(Lsn)> on_durable)
    : sink_(sink), tables_(tables), options_(options), on_durable_(std::move(on_durable)), reached_(LowestFloor()) {
  for (TableStream& table : tables) by_oid_.emplace(table.table().source().oid, &table);
}

Lsn LogStream::LowestFloor() const { return std::ranges::min(tables_ | std::views::transform(&TableStream::floor)); }

bool LogStream::IsDone() const { return !is_in_transaction_ && (end_ ? reached_ >= *end_ : WindDown::WasAsked()); }

void LogStream::Read(Receiver& receiver, std::optional<Lsn> end) {
  end_ = end;
  while (!IsDone()) {
    const std::string frames = receiver.Take();
    for (MessageReader rest(frames); !rest.empty() && !IsDone();) {
      ReadFrame(rest.Bytes(rest.Take<uint32_t>()));
      if (unflushed_bytes_ >= kBatchBytes) {
        Flush();
        sink_.Pause(/*may_commit=*/false);
      }
      if (!is_in_transaction_ && changes_ >= std::min(kChangesPerCheckpoint, options_.commit_rows) && !IsDone()) {
        Checkpoint(/*includes_idle=*/false);
        sink_.Pause(/*may_commit=*/true);
      }
    }
    if (is_in_transaction_ || since_checkpoint_.seconds() < kCheckpointSeconds || IsDone()) continue;
    const bool includes_idle =
        since_idle_checkpoint_.seconds() >= kIdlePatience * static_cast<double>(options_.commit_seconds);
    if (includes_idle) {
      // A table that has been dropped, or is no longer published, looks just like an idle one.
      for (const TableStream& table : tables_) table.table().CheckUnbroken();
      since_idle_checkpoint_ = Stopwatch();
    }
    Checkpoint(includes_idle);
    sink_.Pause(/*may_commit=*/true);
  }
}

void LogStream::Finish() { Checkpoint(/*includes_idle=*/true); }

void LogStream::ReadFrame(std::string_view bytes) {
  MessageReader frame(bytes);
  const char kind = frame.Tag();
  const auto lsn = frame.Take<Lsn>();
  if (kind == 'k') {
    if (!is_in_transaction_) reached_ = std::max(reached_, lsn);
    return;
  }
  if (kind != 'w') FailMessage("is of an unknown kind");
  frame.Bytes(sizeof(Lsn) + sizeof(int64_t));
  unflushed_bytes_ += std::ssize(bytes);
  ReadMessage(frame);
}

void LogStream::ForTablesOf(Oid oid, const auto& action) {
  for (auto [at, end] = by_oid_.equal_range(oid); at != end; ++at) action(*at->second);
}

void LogStream::ReadMessage(MessageReader& message) {
  switch (const char tag = message.Tag()) {
    case 'B':
      stamp_ = {.commit = message.Take<Lsn>(), .commit_micros = message.Take<int64_t>() + kMicrosBefore2000};
      transaction_ = message.Take<Xid>();
      reached_ = std::max(reached_, stamp_.commit);
      is_in_transaction_ = !end_ || stamp_.commit < *end_;
      return;
    case 'C':
      message.Bytes(1 + sizeof(Lsn));
      reached_ = std::max(reached_, message.Take<Lsn>());
      is_in_transaction_ = false;
      return;
    case 'R': {
      const auto oid = message.Take<Oid>();
      const Shape shape = Shape::Read(message);
      if (by_oid_.contains(oid))
        return ForTablesOf(oid, [&](TableStream& table) { table.SetShape(shape, transaction_); });
      for (TableStream& table : tables_) table.NoteIfPartition(oid, shape, transaction_);
      return;
    }
    case 'I':
    case 'U':
    case 'D': {
      const auto oid = message.Take<Oid>();
      change_.Read(tag, message);
      ForTablesOf(oid, [this](TableStream& table) { table.Add(change_, stamp_); });
      break;
    }
    case 'T': {
      auto count = message.Take<uint32_t>();
      for (message.Tag(); count > 0; --count)
        ForTablesOf(message.Take<Oid>(), [this](TableStream& table) { table.Truncate(stamp_); });
      break;
    }
    case 'O':  // Where a transaction came from.
    case 'Y':  // The name of a type.
      return;
    default:
      FailMessage("is of an unknown kind");
  }
  ++stamp_.ordinal;
  ++changes_;
}

void LogStream::Flush() {
  for (TableStream& table : tables_) table.Flush();
  unflushed_bytes_ = 0;
}

void LogStream::Checkpoint(bool includes_idle) {
  Flush();
  for (TableStream& table : tables_) {
    if (includes_idle || table.has_news()) table.Advance(reached_);
  }
  *covered_ = LowestFloor();
  if (covered_.use_count() == 1) sink_.AfterCommit([covered = covered_, tell = on_durable_] { tell(*covered); });
  changes_ = 0;
  since_checkpoint_ = Stopwatch();
}

}  // namespace lakeload::postgres_log
