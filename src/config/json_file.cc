#include "config/json_file.h"

#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/error.h"
#include "base/text.h"

namespace lakeload {

Json ParseSettingsObject(const std::string& text, const std::string& what) {
  try {
    Json object = Json::parse(text);
    if (!object.is_object()) Fail(ErrorKind::kUsage, "{} must hold one JSON object of settings", what);
    return object;
  } catch (const Json::parse_error& error) {
    Fail(ErrorKind::kUsage, "{} is not JSON in UTF-8: it goes wrong at byte {}", what, error.byte);
  } catch (const Json::out_of_range&) {
    Fail(ErrorKind::kUsage, "{} holds a number that is too large", what);
  }
}

Json ReadSettingsFile(const std::string& path) {
  if (Trim(path).starts_with('{'))
    Fail(ErrorKind::kUsage,
         "settings are read from a file, not from the command line. Save the JSON, and give its path");
  const std::ifstream file(path);
  if (std::error_code ignored; !file || std::filesystem::is_directory(path, ignored))
    Fail(ErrorKind::kUsage, "the settings file {} cannot be opened. Check its path", path);
  return ParseSettingsObject((std::ostringstream() << file.rdbuf()).str(), path);
}

}  // namespace lakeload
