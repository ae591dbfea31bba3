#pragma once

#include <chrono>
#include <cstdint>

namespace lakeload {

// Milliseconds since 1970.
int64_t NowMillis();

void SleepSeconds(double seconds);
// From half of it to all of it, at random, so that those who retry do not keep in step.
double WithJitter(double seconds);

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// Paces the attempts at something that others contend for: waits that double up to a ceiling, with jitter.
class Backoff {
 public:
  Backoff(int attempts, std::chrono::milliseconds first, std::chrono::milliseconds longest)
      : attempts_left_(attempts), wait_(first), longest_(longest) {}

  // Sleeps before the next attempt. False, at once, when none is left.
  bool Wait();

 private:
  int attempts_left_;
  std::chrono::milliseconds wait_;
  std::chrono::milliseconds longest_;
};

}  // namespace lakeload
