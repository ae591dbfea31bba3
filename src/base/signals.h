#pragma once

namespace lakeload {

// SIGTERM and SIGINT end the process at once, which every load survives. While one of these lives, on any thread, the
// first such signal is only noted, so that work that goes on elsewhere can be called off. Its holder is then expected
// to throw; if the last holder does not, the signal takes effect after all.
class SignalGrace {
 public:
  SignalGrace();
  SignalGrace(const SignalGrace&) = delete;
  SignalGrace& operator=(const SignalGrace&) = delete;
  ~SignalGrace();
};

// While one of these lives, the first such signal does no more than ask its holder to finish the work in hand.
class WindDown {
 public:
  WindDown();
  WindDown(const WindDown&) = delete;
  WindDown& operator=(const WindDown&) = delete;
  ~WindDown();

  static bool WasAsked();
};

bool StopWasRequested();
// Throws an error worth retrying if it was.
void FailIfStopping();

}  // namespace lakeload
