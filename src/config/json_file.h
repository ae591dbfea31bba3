#pragma once

#include <string>

#include "base/json.h"

namespace lakeload {

// Reads one JSON object of settings. `what` starts the messages, which never quote the text: it may hold secrets.
Json ParseSettingsObject(const std::string& text, const std::string& what);
Json ReadSettingsFile(const std::string& path);

}  // namespace lakeload
