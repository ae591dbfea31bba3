#include "cli/progress_line.h"

#include <condition_variable>
#include <cstdlib>
#include <mutex>

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

namespace lakeload {
namespace {

std::string DescribeProgress(const char* step, const Progress& progress, double seconds) {
  std::string text = std::format("{}: {}", step, Counted(progress.rows, "row"));
  if (const int64_t in_all = progress.bytes_in_all; in_all > 0) {
    text += std::format(", {}% of the input", std::min<int64_t>(progress.bytes_read * 100 / in_all, 100));
  }
  return text + std::format(", {:.1f} s", seconds);
}

// A line that wraps cannot be erased.
std::string FitToTerminal(const std::string& text) {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? text.substr(0, size.ws_col - 1) : text;
}

void ShowProgress(const std::stop_token& stop, const Progress& progress) {
  const char* terminal = std::getenv("TERM");
  const bool is_live = isatty(STDERR_FILENO) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
  const std::chrono::milliseconds interval(is_live ? 100 : 10'000);
  const Stopwatch elapsed;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  while (!std::condition_variable_any().wait_for(lock, stop, interval, [&] { return stop.stop_requested(); })) {
    const char* step = progress.step;
    const std::string text = step != nullptr ? DescribeProgress(step, progress, elapsed.seconds()) : "";
    if (is_live) {
      SetLiveLine(FitToTerminal(text));
    } else if (!text.empty()) {
      LogLine(text);
    }
  }
  SetLiveLine("");
}

}  // namespace

ProgressLine::ProgressLine(const Progress& progress) : thread_(ShowProgress, std::cref(progress)) {}

}  // namespace lakeload
