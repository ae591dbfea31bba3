#include "source/postgres_log/receiver.h"

#include <poll.h>

#include "base/clock.h"

namespace lakeload::postgres_log {
namespace {

using postgres::Connection;
using namespace std::chrono_literals;

constexpr double kStatusSeconds = 0.25;
constexpr size_t kPieceBytes = size_t{256} << 10U;
constexpr int kIdleMillis = 5;

// The server lets go of a slot a moment after its last reader has left.
void StartReplication(Connection& connection, const std::string& command) {
  for (Backoff backoff(12, 10ms, 2s);;) {
    try {
      connection.Execute(command);
      return;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kRetry || PQstatus(connection.get()) != CONNECTION_OK || !backoff.Wait()) throw;
    }
  }
}

}  // namespace

Receiver::Receiver(const std::string& url, const std::string& slot, const std::string& publication, Lsn start,
                   int64_t read_ahead_bytes)
    : connection_(url, Connection::Kind::kReplication), read_ahead_bytes_(read_ahead_bytes) {
  StartReplication(connection_, std::format("START_REPLICATION SLOT {} LOGICAL {} (proto_version '1', "
                                            "publication_names {})",
                                            Connection::QuoteName(slot), FormatLsn(start),
                                            Connection::QuoteText(Connection::QuoteName(publication))));
  thread_ = std::jthread([this](const std::stop_token& stop) {
    try {
      Receive(stop);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      failure_ = std::current_exception();
    }
  });
}

std::string Receiver::Take() {
  std::unique_lock lock(mutex_);
  if (!arrived_.wait_for(lock, 100ms, [this] { return !queue_.empty(); })) {
    if (failure_) std::rethrow_exception(failure_);
    return {};
  }
  std::string frames = std::move(queue_.front());
  queue_.pop_front();
  queued_bytes_ -= std::ssize(frames);
  return frames;
}

void Receiver::Receive(const std::stop_token& stop) {
  Lsn told = 0;
  for (Stopwatch since_status; !stop.stop_requested();) {
    const bool has_room = queued_bytes_ < read_ahead_bytes_;
    // The reply says how far the server has read, even if it has found nothing to send.
    if (told != confirmed_ || since_status.seconds() > kStatusSeconds) {
      SendStatus(told = confirmed_, /*wants_reply=*/has_room);
      since_status = Stopwatch();
    }
    pollfd socket{.fd = has_room ? PQsocket(connection_.get()) : -1, .events = POLLIN};
    if (poll(&socket, 1, kIdleMillis) <= 0) continue;
    std::string frames;
    do {
      if (PQconsumeInput(connection_.get()) == 0) connection_.FailFrom(nullptr);
      ReadFrames(frames);
    } while (frames.size() < kPieceBytes && poll(&socket, 1, 0) > 0);
    const bool is_drained = frames.size() < kPieceBytes;
    queued_bytes_ += std::ssize(frames);
    {
      const std::scoped_lock lock(mutex_);
      queue_.push_back(std::move(frames));
    }
    arrived_.notify_one();
    // The server sends each change by itself, and is much slower if each has to wake a reader.
    if (is_drained) std::this_thread::sleep_for(2ms);
  }
}

void Receiver::ReadFrames(std::string& frames) {
  for (char* bytes = nullptr; const int length = PQgetCopyData(connection_.get(), &bytes, /*async=*/1);) {
    if (length < 0) {
      const Connection::Result result(PQgetResult(connection_.get()), &PQclear);
      if (PQresultStatus(result.get()) != PGRES_COMMAND_OK) connection_.FailFrom(result.get());
      Fail(ErrorKind::kRetry, "PostgreSQL has ended the stream, as it does when it shuts down. Run it again");
    }
    const std::unique_ptr<char, decltype(&PQfreemem)> owned(bytes, &PQfreemem);
    AppendField(length, frames);
    frames.append(bytes, length);
    MessageReader frame({bytes, static_cast<size_t>(length)});
    if (frame.Tag() != 'k') continue;
    received_ = std::max(received_, frame.Take<Lsn>());
    frame.Take<int64_t>();
    // A server that shuts down asks until all is flushed; or until all is received, if no flush is reported.
    if (frame.Tag() != 0) SendStatus(/*flushed=*/0, /*wants_reply=*/false);
  }
}

void Receiver::SendStatus(Lsn flushed, bool wants_reply) {
  std::string status = "r";
  for (const Lsn lsn : {received_, flushed, flushed}) AppendField(lsn, status);
  AppendField(NowMillis() * 1000 - kMicrosBefore2000, status);
  status += wants_reply ? '\1' : '\0';
  if (PQputCopyData(connection_.get(), status.data(), static_cast<int>(status.size())) != 1 ||
      PQflush(connection_.get()) != 0)
    connection_.FailFrom(nullptr);
}

}  // namespace lakeload::postgres_log
