#include "config/json_file.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "config/settings_text.h"

namespace lakeload {
namespace {

constexpr size_t kLargestSettingsMebibytes = 16;
constexpr size_t kDeepestSettings = 200;

// Before parsing, since copying and printing a value recurse.
void CheckSettingsSize(std::string_view text, const std::string& what) {
  std::vector<size_t> keys;  // Of each array and object that is open.
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    in_string ^= c == '"';
    if (in_string) {
      at += c == '\\' ? 1 : 0;
    } else if (c == '{' || c == '[') {
      keys.push_back(0);
      if (keys.size() > kDeepestSettings)
        Fail(ErrorKind::kUsage, "{} nests more than {} deep. Flatten its values", what, kDeepestSettings);
    } else if (!keys.empty() && (c == '}' || c == ']')) {
      keys.pop_back();
    } else if (!keys.empty() && c == ':' && ++keys.back() > kMostKeysInMapping) {
      Fail(ErrorKind::kUsage, "{} has an object of more than {} keys. Split it", what, WithCommas(kMostKeysInMapping));
    }
  }
}

// `at` is the offset of the byte at which the parser gave up.
std::string_view ExplainSettingsSyntax(std::string_view text, size_t at) {
  const std::string_view rest = text.substr(at);
  const std::string_view before = Trim(text.substr(0, at));
  if (Trim(text).empty()) return "it is empty. Write {} for no settings";
  if (text.contains('\0')) return "it is not UTF-8 text. Save it as UTF-8";
  if (rest.empty()) return "it ends too soon. Close each quote, bracket and brace";
  if (rest.starts_with("//") || rest.starts_with("/*") || rest.starts_with('#'))
    return "JSON has no comments. Remove this one";
  if ((rest.starts_with('}') || rest.starts_with(']')) && before.ends_with(','))
    return "a comma follows the last item. Remove it";
  if (rest.starts_with('\'') || rest.starts_with("\u201C") || rest.starts_with("\u201D"))
    return "JSON's quotes are straight and double. Retype them";
  return "check the commas, quotes and backslashes, put any word but true, false and null in quotes, and save it as "
         "UTF-8";
}

}  // namespace

Json ParseSettingsObject(const std::string& text, const std::string& what) {
  CheckSettingsSize(text, what);
  try {
    Json object = Json::parse(text);
    if (!object.is_object()) Fail(ErrorKind::kUsage, "{} must hold one JSON object of settings", what);
    return object;
  } catch (const Json::parse_error& error) {
    const size_t at = std::min(error.byte - 1, text.size());
    const auto lines_before = std::ranges::count(text.substr(0, at), text.contains('\n') ? '\n' : '\r');
    Fail(ErrorKind::kUsage, "{} is not JSON at line {}, byte {}: {}", what, lines_before + 1, error.byte,
         ExplainSettingsSyntax(text, at));
  } catch (const Json::out_of_range&) {
    Fail(ErrorKind::kUsage, "{} holds a number that is too large", what);
  }
}

Json ReadSettingsFile(const std::string& path) {
  if (Trim(path).starts_with('{'))
    Fail(ErrorKind::kUsage,
         "settings are read from a file, not from the command line. Save the JSON, and give its path");
  return ParseSettingsObject(ReadSettingsText(path, "settings", kLargestSettingsMebibytes), path);
}

}  // namespace lakeload
