#include "base/log.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <set>

#include "base/error.h"

namespace lakeload {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

struct Console {
  std::mutex mutex;
  std::string live_line;
  std::set<std::string> said;
};

Console& TheConsole() {
  static Console console;
  return console;
}

void WriteStderr(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

}  // namespace

void LogLine(std::string_view line) {
  Console& console = TheConsole();
  std::string text(line);
  for (char& c : text) {
    // Messages quote input, which must not steer the terminal.
    if (static_cast<unsigned char>(c) < ' ' && c != '\n') c = ' ';
  }
  const std::scoped_lock lock(console.mutex);
  WriteStderr(std::format("{}{}\n{}", console.live_line.empty() ? "" : kEraseLine, text, console.live_line));
}

void LogLineOnce(std::string line) {
  Console& console = TheConsole();
  std::unique_lock lock(console.mutex);
  const auto [said, is_new] = console.said.insert(std::move(line));
  lock.unlock();
  if (is_new) LogLine(*said);
}

void SetLiveLine(std::string text) {
  Console& console = TheConsole();
  const std::scoped_lock lock(console.mutex);
  if (text == console.live_line) return;
  console.live_line = std::move(text);
  WriteStderr(std::format("{}{}", kEraseLine, console.live_line));
}

void PrintResult(std::string_view text) {
  Console& console = TheConsole();
  const std::scoped_lock lock(console.mutex);
  if (!std::exchange(console.live_line, {}).empty()) WriteStderr(kEraseLine);
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    Fail(ErrorKind::kStorage, "cannot write to standard output: {}", std::strerror(errno));
  }
}

}  // namespace lakeload
