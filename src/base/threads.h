#pragma once

#include <cstddef>
#include <functional>
#include <future>

namespace lakeload {

// How many cores this process may run on.
int CoreCount();

// Runs `task`, which must not throw, on the process's pool of one thread a core.
void RunInPool(std::move_only_function<void()> task);

// Runs `task`, which mostly waits, on a thread of its own. The future waits for it when it is destroyed.
std::future<void> RunInBackground(std::move_only_function<void()> task);

// Calls body(0) to body(count - 1) on up to `width` threads, the caller's among them. After a failure no further call
// starts, and the first exception is rethrown once the others have returned.
void ParallelFor(size_t count, int width, const std::function<void(size_t)>& body);

}  // namespace lakeload
