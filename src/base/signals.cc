#include "base/signals.h"

#include <atomic>
#include <csignal>
#include <exception>
#include <mutex>

#include "base/error.h"

namespace lakeload {
namespace {

std::atomic<int> grace_holders = 0;
std::atomic<int> noted_signal = 0;
std::atomic<int> wind_down_holders = 0;
std::atomic<bool> winds_down = false;

void DieOf(int number) {
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void OnSignal(int number) {
  if (wind_down_holders > 0 && !winds_down.exchange(true)) return;
  if (grace_holders == 0 || noted_signal.exchange(number) != 0) DieOf(number);
}

void CatchSignals() {
  static std::once_flag installed;
  std::call_once(installed, [] {
    for (const int number : {SIGTERM, SIGINT}) {
      struct sigaction action{};
      sigaction(number, nullptr, &action);
      if (action.sa_handler == SIG_IGN) continue;
      action.sa_handler = OnSignal;
      action.sa_flags = SA_RESTART;
      sigaction(number, &action, nullptr);
    }
  });
}

}  // namespace

WindDown::WindDown() {
  CatchSignals();
  ++wind_down_holders;
}

WindDown::~WindDown() { --wind_down_holders; }

bool WindDown::WasAsked() { return winds_down; }

SignalGrace::SignalGrace() {
  CatchSignals();
  ++grace_holders;
}

SignalGrace::~SignalGrace() {
  if (--grace_holders == 0 && noted_signal != 0 && std::uncaught_exceptions() == 0) DieOf(noted_signal);
}

bool StopWasRequested() { return noted_signal != 0; }

void FailIfStopping() {
  if (StopWasRequested()) Fail(ErrorKind::kRetry, "stopped by a signal");
}

}  // namespace lakeload
