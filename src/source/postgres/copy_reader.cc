#include "source/postgres/copy_reader.h"

#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <thread>

#include <sys/socket.h>
#include <unistd.h>

#include "source/postgres/copy_decoder.h"

namespace lakeload::postgres {
namespace {

constexpr size_t kBatchBytes = size_t{6} << 20;
constexpr size_t kWaitingBatches = 2;

// What the lanes of a read share, so that the first failure ends it.
struct Junction {
  std::mutex mutex;
  std::condition_variable_any changed;
  std::exception_ptr failure;
};

// Reads every `stride`th part over one connection.
class Lane {
 public:
  Lane(Junction& junction, Connection& connection, const capture::Relation& relation, const CopyPlan& plan,
       size_t first, size_t stride)
      : junction_(junction), connection_(connection), socket_(dup(PQsocket(connection.get()))) {
    thread_ = std::jthread([=, this, &relation, &plan](const std::stop_token& stop) {
      std::exception_ptr failure;
      try {
        for (size_t part = first; part < plan.parts; part += stride)
          Copy(plan.select(part), CopyDecoder(relation, plan.wires), stop);
      } catch (...) {
        failure = std::current_exception();
      }
      const std::scoped_lock lock(junction_.mutex);
      if (!junction_.failure) junction_.failure = failure;
      has_ended_ = true;
      junction_.changed.notify_all();
    });
  }
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  ~Lane() {
    thread_.request_stop();
    if (!is_drained_) shutdown(socket_, SHUT_RDWR);
    thread_.join();
    close(socket_);
  }

  // Null at the end.
  BatchPtr Next() {
    std::unique_lock lock(junction_.mutex);
    junction_.changed.wait(lock, [this] { return junction_.failure || has_ended_ || !batches_.empty(); });
    if (junction_.failure) std::rethrow_exception(junction_.failure);
    is_drained_ = batches_.empty();
    if (is_drained_) return nullptr;
    BatchPtr batch = std::move(batches_.front());
    batches_.pop_front();
    junction_.changed.notify_all();
    return batch;
  }

 private:
  void Copy(const std::string& select, CopyDecoder decoder, const std::stop_token& stop) {
    connection_.Execute(std::format("COPY ({}) TO STDOUT (FORMAT binary)", select));
    char* data = nullptr;
    for (int size = 0; (size = PQgetCopyData(connection_.get(), &data, /*async=*/0)) != -1;) {
      if (size < 0) connection_.FailFrom(nullptr);
      const std::unique_ptr<char, decltype(&PQfreemem)> owner(data, &PQfreemem);
      decoder.Add({data, static_cast<size_t>(size)});
      if (decoder.pending_bytes() >= kBatchBytes) Pass(decoder.TakeBatch(), stop);
    }
    while (const Connection::Result result{PQgetResult(connection_.get()), &PQclear}) {
      if (PQresultStatus(result.get()) != PGRES_COMMAND_OK) connection_.FailFrom(result.get());
    }
    decoder.End();
    Pass(decoder.TakeBatch(), stop);
  }

  void Pass(BatchPtr batch, const std::stop_token& stop) {
    std::unique_lock lock(junction_.mutex);
    if (!junction_.changed.wait(lock, stop, [this] { return batches_.size() < kWaitingBatches; }))
      Fail(ErrorKind::kRetry, "the read was called off");
    batches_.push_back(std::move(batch));
    junction_.changed.notify_all();
  }

  Junction& junction_;
  Connection& connection_;
  // For waking the thread. A descriptor of its own, because the library closes its one when the connection fails.
  const int socket_;
  bool is_drained_ = false;
  // The junction's mutex guards these two.
  std::deque<BatchPtr> batches_;
  bool has_ended_ = false;
  std::jthread thread_;
};

}  // namespace

void ReadCopies(const std::vector<Connection*>& connections, const capture::Relation& relation, const CopyPlan& plan,
                const capture::TakeBatch& take) {
  Junction junction;
  std::list<Lane> lanes;
  for (size_t index = 0; index < connections.size(); ++index)
    lanes.emplace_back(junction, *connections[index], relation, plan, index, connections.size());
  while (!lanes.empty()) {
    for (auto lane = lanes.begin(); lane != lanes.end();) {
      const BatchPtr batch = lane->Next();
      if (batch && batch->num_rows() > 0) take(batch);
      lane = batch ? std::next(lane) : lanes.erase(lane);
    }
  }
}

}  // namespace lakeload::postgres
