#pragma once

#include <map>
#include <string>

#include "base/text.h"

namespace lakeload::kafka {

// What a kafka: URL and --kafka-config say.
struct Settings {
  std::string brokers;
  Names topics;  // Names, wildcards or one regular expression.
  std::map<std::string, std::string> properties;

  bool Wants(const std::string& topic) const;
  static bool IsPattern(std::string_view topic) { return topic.starts_with('^') || topic.contains('*'); }
};

// Registers the secrets among them. Throws a usage error, which never quotes the URL. `file` may be empty.
Settings ReadSettings(std::string_view url, const std::string& file);

}  // namespace lakeload::kafka
