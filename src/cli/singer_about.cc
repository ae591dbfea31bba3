#include "cli/singer_about.h"

#include <format>

#include "config/singer_setting_table.h"

namespace lakeload {
namespace {

// lakeload has none of the SDK's code. This is the release that it is tested against.
constexpr std::string_view kSdkVersion = "0.54.9";
constexpr std::string_view kTargetDescription =
    "lakeload's Singer target, for Delta tables on Databricks or in a folder";
const Names kCapabilities = {"about", "stream-maps",      "schema-flattening", "structured-logging", "validate-records",
                             "batch", "activate-version", "soft-delete",       "hard-delete"};

Json SettingsSchema() {
  Json properties;
  for (const SingerSetting& setting : SingerSettingTable()) {
    Json& property = properties[setting.name] = {{"type", Json::array({setting.type, "null"})},
                                                 {"description", setting.description}};
    if (!setting.fallback.is_null()) property["default"] = setting.fallback;
    if (!setting.choices.empty()) property["enum"] = setting.choices;
    if (setting.is_secret) property.update({{"secret", true}, {"writeOnly", true}});
  }
  return {{"$schema", "https://json-schema.org/draft/2020-12/schema"}, {"type", "object"}, {"properties", properties}};
}

std::string AboutAsMarkdown() {
  std::string text = std::format(
      "# `{}`\n\n{}.\n\n## Capabilities\n\n- `{}`\n\n## Settings\n\n| Setting | Type | Default | Description "
      "|\n|---|---|---|---|\n",
      kTargetName, kTargetDescription, Join(kCapabilities, "`\n- `"));
  for (const SingerSetting& setting : SingerSettingTable())
    text += std::format("| {} | {} | {} | {} |\n", setting.name, setting.type,
                        setting.fallback.is_null() ? "" : "`" + Dump(setting.fallback) + "`", setting.description);
  return text;
}

std::string AboutAsText() {
  std::string text =
      std::format("Name: {}\nDescription: {}\nVersion: {}\nSDK Version: {}\nCapabilities:\n  - {}\nSettings:\n",
                  kTargetName, kTargetDescription, LAKELOAD_VERSION, kSdkVersion, Join(kCapabilities, "\n  - "));
  for (const SingerSetting& setting : SingerSettingTable())
    text += std::format("  - Name: {}\n    Type: {}\n    Description: {}\n    Environment Variable: {}\n", setting.name,
                        setting.type, setting.description, VariableOf(setting));
  return text;
}

}  // namespace

std::string TargetVersionLine() {
  return std::format("{} v{}, Meltano SDK v{} compatible (lakeload)", kTargetName, LAKELOAD_VERSION, kSdkVersion);
}

std::string AboutTarget(std::string_view format) {
  if (format == "markdown") return AboutAsMarkdown();
  if (format == "text") return AboutAsText();
  const Json about = {{"name", kTargetName},
                      {"description", kTargetDescription},
                      {"version", LAKELOAD_VERSION},
                      {"sdk_version", kSdkVersion},
                      {"supported_python_versions", Names{"3.9", "3.10", "3.11", "3.12", "3.13", "3.14"}},
                      {"capabilities", kCapabilities},
                      {"settings", SettingsSchema()}};
  return about.dump(2) + "\n";
}

}  // namespace lakeload
