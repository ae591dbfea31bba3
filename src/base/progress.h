#pragma once

#include <atomic>
#include <cstdint>

namespace lakeload {

// What the running load has done so far. The load writes it, and the progress line reads it from another thread.
struct Progress {
  std::atomic<const char*> step = nullptr;  // A literal such as "reading"; null between loads.
  std::atomic<int64_t> rows = 0;
  std::atomic<int64_t> bytes_read = 0;
  std::atomic<int64_t> bytes_in_all = 0;  // Zero when unknown.
};

}  // namespace lakeload
