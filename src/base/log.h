#pragma once

#include <cstdint>
#include <format>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

// Everything that lakeload prints passes through here, from any thread, so that nothing collides with the live line.
namespace lakeload {

enum class LogLevel : uint8_t { kInfo, kWarning, kError };

// Gives a message the form of its line, or drops it by giving empty text. To be set before other threads start.
void SetLogStyle(std::function<std::string(LogLevel, std::string_view message)> style);

// Writes one message to stderr, with secrets masked.
void LogLine(std::string_view message, LogLevel level = LogLevel::kInfo);
// Like LogLine, but a message that was already written is dropped.
void LogLineOnce(std::string message, LogLevel level = LogLevel::kInfo);
// Writes a line that has its form already, unless it is empty.
void LogStyledLine(std::string line);

// Replaces the line that stays below the log on a terminal. Empty text removes it.
void SetLiveLine(std::string text);

// Writes to stdout and flushes. Throws if that fails: a result that nobody got must not pass for success.
void PrintResult(std::string_view text);

template <typename... Args>
void Info(std::format_string<Args...> format, Args&&... args) {
  LogLine(std::format(format, std::forward<Args>(args)...));
}

// The same warning is given once a run.
template <typename... Args>
void Warn(std::format_string<Args...> format, Args&&... args) {
  LogLineOnce(std::format(format, std::forward<Args>(args)...), LogLevel::kWarning);
}

}  // namespace lakeload
