#include "base/clock.h"

#include <algorithm>
#include <random>
#include <thread>

namespace lakeload {

int64_t NowMillis() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

void SleepSeconds(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

bool Backoff::Wait() {
  if (--attempts_left_ <= 0) return false;
  std::random_device random;
  std::this_thread::sleep_for(wait_ * std::uniform_real_distribution(0.5, 1.0)(random));
  wait_ = std::min(wait_ * 2, longest_);
  return true;
}

}  // namespace lakeload
