#include "config/singer_environment.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include <re2/re2.h>

#include "base/error.h"
#include "base/log.h"
#include "base/number_text.h"
#include "config/json_file.h"
#include "config/singer_setting_table.h"

namespace lakeload {
namespace {

using Variables = std::map<std::string, std::string>;

// The process's own come first.
std::string ValueOfVariable(const std::string& name, const Variables& in_file) {
  if (const char* value = std::getenv(name.c_str())) return value;
  return in_file.contains(name) ? in_file.at(name) : "";
}

std::string WithoutComment(std::string value) {
  re2::RE2::Replace(&value, R"(\s+#.*)", "");
  return std::string(Trim(value));
}

std::string Unquoted(std::string_view value) {
  std::string text;
  for (size_t at = 1; at + 1 < value.size(); ++at) {
    const std::string_view escapes = value[0] == '"' ? R"(\'"nrt)" : R"(\')";
    const size_t escape = value[at] == '\\' ? escapes.find(value[at + 1]) : std::string_view::npos;
    text += escape == std::string_view::npos ? value[at] : "\\'\"\n\r\t"[escape];
    at += escape == std::string_view::npos ? 0 : 1;
  }
  return text;
}

std::string Expanded(std::string_view value, const Variables& in_file) {
  static const re2::RE2 reference(R"((?s)(.*?)\$\{(\w+)(?::-([^}]*))?\})");
  std::string text;
  for (std::string before, name, fallback; re2::RE2::Consume(&value, reference, &before, &name, &fallback);) {
    const std::string found = ValueOfVariable(name, in_file);
    text += before + (found.empty() ? fallback : found);
  }
  return text.append(value);
}

Variables ReadDotEnv() {
  static const re2::RE2 assignment(R"re((?m)^\x{FEFF}?[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*)re"
                                   R"re((?:('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")|([^\r\n]*)))re");
  std::error_code ignored;
  std::filesystem::path folder = std::filesystem::current_path();
  while (!std::filesystem::is_regular_file(folder / ".env", ignored) && folder.has_relative_path())
    folder = folder.parent_path();
  const std::string text = (std::ostringstream() << std::ifstream(folder / ".env").rdbuf()).str();
  Variables variables;
  std::string_view rest = text;
  for (std::string name, quoted, bare; re2::RE2::FindAndConsume(&rest, assignment, &name, &quoted, &bare);) {
    if (bare.starts_with('"') || bare.starts_with('\'')) {
      // As the SDK does. The file may be meant for other programs too.
      Warn("{}: {} has no closing quote, and is ignored", (folder / ".env").native(), name);
    } else {
      variables[name] = Expanded(quoted.empty() ? WithoutComment(bare) : Unquoted(quoted), variables);
    }
  }
  return variables;
}

Json ValueOfSetting(const SingerSetting& setting, const std::string& text) {
  if (setting.type == "string") return text;
  if (setting.type == "object") return ParseSettingsObject(text, VariableOf(setting));
  if (setting.type == "boolean") return std::ranges::contains(Names{"true", "1", "yes", "on"}, Lower(Trim(text)));
  const std::optional<int64_t> number = IntegerOf<int64_t>(Trim(text));
  if (!number) Fail(ErrorKind::kUsage, "{} must be a whole number", VariableOf(setting));
  return *number;
}

}  // namespace

Json SingerSettingsInEnvironment() {
  const Variables in_file = ReadDotEnv();
  Json settings = Json::object();
  for (const SingerSetting& setting : SingerSettingTable()) {
    if (const std::string text = ValueOfVariable(VariableOf(setting), in_file); !text.empty())
      settings[setting.name] = ValueOfSetting(setting, text);
  }
  return settings;
}

}  // namespace lakeload
