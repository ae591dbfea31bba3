#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <thread>

#include "base/threads.h"

namespace lakeload {

// A bounded pipeline: a thread of its own makes tasks, the pool runs them, and the owner takes their results in the
// order that they were made. An exception, from making a task or from running it, takes that task's place.
template <typename Result>
class OrderedWork {
 public:
  using Task = std::move_only_function<Result()>;

  // `next_task` returns an empty task at the end, and must not block for long: the destructor waits for it.
  // At most `window` results are under way or waiting.
  OrderedWork(size_t window, std::function<Task()> next_task)
      : window_(window),
        next_task_(std::move(next_task)),
        producer_([this](const std::stop_token& stop) { Produce(stop); }) {}

  // Waits for the tasks under way, which may refer to the owner's data.
  ~OrderedWork() {
    producer_.request_stop();
    producer_.join();
    for (const std::future<Result>& result : results_) result.wait();
  }

  std::optional<Result> Next() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return ended_ || !results_.empty(); });
    if (results_.empty()) return std::nullopt;
    std::future<Result> result = std::move(results_.front());
    results_.pop_front();
    changed_.notify_all();
    lock.unlock();
    return result.get();
  }

 private:
  void Produce(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!ended_ && changed_.wait(lock, stop, [this] { return results_.size() < window_; }) &&
           !stop.stop_requested()) {
      lock.unlock();
      Task task;
      bool failed = false;
      try {
        task = next_task_();
      } catch (...) {
        task = [failure = std::current_exception()]() -> Result { std::rethrow_exception(failure); };
        failed = true;
      }
      lock.lock();
      ended_ = failed || !task;
      if (task) {
        std::packaged_task<Result()> packaged(std::move(task));
        results_.push_back(packaged.get_future());
        RunInPool(std::move(packaged));
      }
      changed_.notify_all();
    }
  }

  const size_t window_;
  const std::function<Task()> next_task_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::future<Result>> results_;
  bool ended_ = false;
  std::jthread producer_;
};

}  // namespace lakeload
