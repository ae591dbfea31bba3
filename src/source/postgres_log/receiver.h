#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <string>
#include <thread>

#include "source/postgres/connection.h"
#include "source/postgres_log/messages.h"

namespace lakeload::postgres_log {

// Streams a slot. A thread of its own reads ahead, and keeps the server from timing out while nothing is being taken.
class Receiver {
 public:
  // Starts with the first transaction that commits at `start` or later.
  Receiver(const std::string& url, const std::string& slot, const std::string& publication, Lsn start,
           int64_t read_ahead_bytes);

  // Whole frames, each after its length in four bytes. Empty if none comes for a moment.
  // Throws once the stream has broken.
  std::string Take();

  // Lets the server forget the transactions that committed before `lsn`. It is told shortly.
  void Confirm(Lsn lsn) { confirmed_ = lsn; }

 private:
  void Receive(const std::stop_token& stop);
  // Appends the frames that libpq has whole.
  void ReadFrames(std::string& frames);
  void SendStatus(Lsn flushed, bool wants_reply);

  postgres::Connection connection_;
  const int64_t read_ahead_bytes_;
  Lsn received_ = 0;
  std::atomic<Lsn> confirmed_ = 0;

  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<std::string> queue_;
  std::atomic<int64_t> queued_bytes_ = 0;
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace lakeload::postgres_log
