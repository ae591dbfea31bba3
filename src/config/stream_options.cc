#include "config/stream_options.h"

#include <algorithm>
#include <map>

#include <fnmatch.h>

#include "base/error.h"
#include "config/option_values.h"

namespace lakeload {
namespace {

const OptionSpec* StreamOptionNamed(std::string name) {
  std::ranges::replace(name, '_', '-');
  Names known;
  for (const OptionSpec& spec : OptionTable()) {
    if (!IsStreamOption(spec)) continue;
    if (spec.name == name) return &spec;
    known.push_back(Conform(spec.name));
  }
  Fail(ErrorKind::kUsage, "there is no such table option. There are: {}", Join(known));
}

void SetFromJson(const OptionSpec& spec, const Json& value, Options& options) {
  const bool is_switch = spec.placeholder.empty();
  if (is_switch != value.is_boolean() || (value.is_structured() && !spec.is_list))
    Fail(ErrorKind::kUsage, "it must be {}",
         is_switch      ? "true or false"
         : spec.is_list ? "text, a list or an object"
                        : "text");
  if (!value.is_structured()) return spec.set(options, TextOfOptionValue(value));
  for (const auto& [name, item] : value.items())
    spec.set(options, (value.is_object() ? name + "=" : "") + TextOfOptionValue(item));
}

}  // namespace

bool IsStreamOption(const OptionSpec& spec) {
  return (spec.group == OptionSpec::Group::kTable && spec.name != "retain-dropped") || spec.name == "full-refresh";
}

void SetStreamOptions(const Json& streams, Options& options) {
  for (const auto& [pattern, entry] : streams.items()) {
    if (!entry.is_object())
      Fail(ErrorKind::kUsage, "the setting streams.{} must be an object of table options", pattern);
    for (const auto& [name, value] : entry.items()) {
      try {
        Options trial;
        if (const OptionSpec* spec = StreamOptionNamed(name); !value.is_null()) SetFromJson(*spec, value, trial);
      } catch (const Error& error) {
        Fail(error.kind(), "the setting streams.{}.{}: {}", pattern, name, error.what());
      }
    }
  }
  if (streams.empty()) return;
  options.of_stream = [streams, shared = options](const std::string& stream) {
    std::map<const OptionSpec*, const Json*> chosen;
    for (const auto& [pattern, entry] : streams.items()) {
      if (pattern != stream && fnmatch(pattern.c_str(), stream.c_str(), FNM_NOESCAPE) != 0) continue;
      for (const auto& [name, value] : entry.items()) chosen[StreamOptionNamed(name)] = &value;
    }
    Options own = shared;
    for (const auto& [spec, value] : chosen) {
      if (!value->is_null()) SetFromJson(*spec, *value, own);
    }
    return own;
  };
}

}  // namespace lakeload
