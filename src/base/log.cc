#include "base/log.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <set>

#include "base/error.h"
#include "base/secrets.h"

namespace lakeload {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

std::string PlainStyle(LogLevel level, std::string_view message) {
  return std::format("{}{}",
                     level == LogLevel::kError     ? "error: "
                     : level == LogLevel::kWarning ? "warning: "
                                                   : "",
                     message);
}

struct Console {
  std::function<std::string(LogLevel, std::string_view)> style = PlainStyle;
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

void SetLogStyle(std::function<std::string(LogLevel, std::string_view message)> style) {
  TheConsole().style = std::move(style);
}

void LogLine(std::string_view message, LogLevel level) {
  LogStyledLine(TheConsole().style(level, Redact(std::string(message))));
}

void LogStyledLine(std::string line) {
  if (line.empty()) return;
  Console& console = TheConsole();
  for (char& c : line) {
    // Messages quote input, which must not steer the terminal.
    if (static_cast<unsigned char>(c) < ' ' && c != '\n') c = ' ';
  }
  const std::scoped_lock lock(console.mutex);
  WriteStderr(std::format("{}{}\n{}", console.live_line.empty() ? "" : kEraseLine, line, console.live_line));
}

void LogLineOnce(std::string message, LogLevel level) {
  Console& console = TheConsole();
  std::unique_lock lock(console.mutex);
  const auto [said, is_new] = console.said.insert(std::move(message));
  lock.unlock();
  if (is_new) LogLine(*said, level);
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
