#include "base/clock.h"

#include <algorithm>
#include <thread>

#include "base/ids.h"
#include "base/replaceable.h"

namespace lakeload {

LAKELOAD_REPLACEABLE int64_t NowMillis() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

LAKELOAD_REPLACEABLE void SleepSeconds(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

double WithJitter(double seconds) { return seconds * (0.5 + static_cast<double>(RandomBits() % 1000) / 2000); }

bool Backoff::Wait() {
  if (--attempts_left_ <= 0) return false;
  SleepSeconds(WithJitter(std::chrono::duration<double>(wait_).count()));
  wait_ = std::min(wait_ * 2, longest_);
  return true;
}

}  // namespace lakeload
