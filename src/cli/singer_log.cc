#include "cli/singer_log.h"

#include <cstdlib>
#include <fstream>
#include <sstream>

#include <unistd.h>

#include "base/clock.h"
#include "base/environment.h"
#include "base/json.h"
#include "base/log.h"
#include "base/time_text.h"
#include "cli/singer_about.h"
#include "config/singer_settings.h"

namespace lakeload {
namespace {

struct SingerLogSettings {
  LogLevel lowest_level = LogLevel::kInfo;
  bool is_structured = false;
};

const SingerLogSettings& TheSingerLogSettings() {
  static const SingerLogSettings settings = [] {
    using enum LogLevel;
    static const std::map<std::string, LogLevel> levels = {
        {"WARN", kWarning}, {"WARNING", kWarning}, {"ERROR", kError}, {"CRITICAL", kError}};
    SingerLogSettings found;
    if (const auto level = levels.find(Upper(EnvironmentValue({"TARGET_DATABRICKS_LOGLEVEL", "LOGLEVEL"})));
        level != levels.end())
      found.lowest_level = level->second;
    // That is a configuration of Python's logging, of which only the formatter matters here.
    if (const char* path = std::getenv("SINGER_SDK_LOG_CONFIG"))
      found.is_structured = (std::ostringstream() << std::ifstream(path).rdbuf()).str().contains("StructuredFormatter");
    return found;
  }();
  return settings;
}

// `metric` is null for an ordinary message.
std::string SingerLogLine(LogLevel level, std::string_view logger, std::string_view message, const Json& metric) {
  static const Names level_names = {"info", "warning", "error"};
  if (level < TheSingerLogSettings().lowest_level) return "";
  const std::string& level_name = level_names[std::to_underlying(level)];
  const int64_t now_ms = NowMillis();
  if (!TheSingerLogSettings().is_structured) {
    std::string time = FormatDateTime(now_ms * 1000, 3);
    time[10] = ' ';
    time[19] = ',';
    return std::format("{} | {:<8} | {:<30} | {}{}", time, Upper(level_name), logger, message,
                       metric.is_null() ? "" : ": " + Dump(metric));
  }
  Json line = {{"level", level_name},         {"pid", getpid()},
               {"logger_name", logger},       {"ts", static_cast<double>(now_ms) / 1000},
               {"thread_name", "MainThread"}, {"app_name", kTargetName},
               {"stream_name", nullptr},      {"message", message},
               {"extra", Json::object()}};
  if (!metric.is_null()) line["metric_info"] = metric;
  return Dump(line);
}

}  // namespace

void UseSingerLogStyle() {
  SetLogStyle([](LogLevel level, std::string_view message) {
    return SingerLogLine(level, kTargetName, WithSettingsForFlags(message), nullptr);
  });
}

void LogSingerMetrics(const TableReport& table) {
  const auto log = [](const Json& metric) {
    LogStyledLine(SingerLogLine(LogLevel::kInfo, "singer_sdk.metrics", "METRIC", metric));
  };
  const bool failed = table.status == LoadStatus::kFailed;
  log({{"type", "timer"},
       {"metric", "batch_processing_time"},
       {"value", table.commit_seconds},
       {"tags", {{"stream", table.stream}, {"pid", getpid()}, {"status", failed ? "failed" : "succeeded"}}}});
  if (!failed)
    log({{"type", "counter"},
         {"metric", "record_count"},
         {"value", table.counts.read},
         {"tags", {{"stream", table.stream}, {"pid", getpid()}}}});
}

}  // namespace lakeload
