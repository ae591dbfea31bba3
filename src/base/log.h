#pragma once

#include <format>
#include <string>
#include <string_view>
#include <utility>

// Everything that lakeload prints passes through here, from any thread, so that nothing collides with the live line.
namespace lakeload {

// Writes one line to stderr.
void LogLine(std::string_view line);

// Like LogLine, but a line that was already written is dropped.
void LogLineOnce(std::string line);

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
  LogLineOnce("warning: " + std::format(format, std::forward<Args>(args)...));
}

}  // namespace lakeload
