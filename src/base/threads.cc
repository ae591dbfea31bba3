#include "base/threads.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include <sched.h>

#include "base/replaceable.h"

namespace lakeload {
namespace {

class Pool {
 public:
  Pool() {
    for (int core = 0; core < CoreCount(); ++core) {
      threads_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
    }
  }

  void Add(std::move_only_function<void()> task) {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
    wake_.notify_one();
  }

 private:
  void Work(const std::stop_token& stop) {
    while (true) {
      std::unique_lock lock(mutex_);
      if (!wake_.wait(lock, stop, [this] { return !tasks_.empty(); })) return;
      std::move_only_function<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      task();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<std::move_only_function<void()>> tasks_;
  std::vector<std::jthread> threads_;
};

}  // namespace

LAKELOAD_REPLACEABLE int CoreCount() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores)
                                                          : static_cast<int>(std::thread::hardware_concurrency());
}

LAKELOAD_REPLACEABLE void RunInPool(std::move_only_function<void()> task) {
  static Pool pool;
  pool.Add(std::move(task));
}

LAKELOAD_REPLACEABLE std::future<void> RunInBackground(std::move_only_function<void()> task) {
  return std::async(std::launch::async, std::move(task));
}

LAKELOAD_REPLACEABLE void ParallelFor(size_t count, int width, const std::function<void(size_t)>& body) {
  std::atomic<size_t> next = 0;
  std::atomic_flag failed;
  std::exception_ptr failure;
  const auto work = [&] {
    try {
      for (size_t index = next++; index < count && !failed.test(); index = next++) body(index);
    } catch (...) {
      if (!failed.test_and_set()) failure = std::current_exception();
    }
  };
  std::vector<std::jthread> helpers;
  while (helpers.size() + 1 < std::min<size_t>(count, width)) helpers.emplace_back(work);
  work();
  helpers.clear();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace lakeload
