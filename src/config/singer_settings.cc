#include "config/singer_settings.h"

#include <algorithm>
#include <cstdlib>

#include <re2/re2.h>

#include "base/error.h"
#include "base/log.h"
#include "base/secrets.h"
#include "config/json_file.h"
#include "config/option_values.h"
#include "config/singer_environment.h"
#include "config/singer_setting_table.h"
#include "config/stream_options.h"

namespace lakeload {
namespace {

bool HasSettingType(const Json& value, const SingerSetting& setting) {
  if (setting.type == "object") return value.is_object();
  if (setting.type == "boolean") return value.is_boolean();
  if (value.is_number_integer()) return setting.type == "integer" || setting.numbers != SingerSetting::Numbers::kNone;
  if (value.is_number()) return setting.numbers == SingerSetting::Numbers::kAny;
  return setting.type == "string" && value.is_string();
}

// Only known settings that are set, each of its type.
Json GatherSettings(const Names& sources) {
  Json given = Json::object();
  for (const std::string& source : sources) {
    if (source != "ENV") given.update(ReadSettingsFile(source));
  }
  if (std::ranges::contains(sources, "ENV")) given.update(SingerSettingsInEnvironment());

  Json settings = Json::object();
  for (const auto& [name, value] : given.items()) {
    const auto setting = std::ranges::find(SingerSettingTable(), name, &SingerSetting::name);
    if (value.is_null() || (value.is_string() && value.get<std::string>().empty())) continue;
    if (setting == SingerSettingTable().end()) {
      Warn("the setting {} is not known, and is ignored", Excerpt(name));
      continue;
    }
    if (!HasSettingType(value, *setting))
      Fail(ErrorKind::kUsage, "the setting {} must be of type {}, not {}", name, setting->type, value.type_name());
    if (setting->is_secret) RegisterSecret(value.get<std::string>());
    if (!setting->choices.empty() && !std::ranges::contains(setting->choices, value.get<std::string>()))
      Fail(ErrorKind::kUsage, "the setting {}: \"{}\" is not one of: {}", name, Excerpt(value.get<std::string>()),
           Join(setting->choices));
    settings[name] = value;
  }
  return settings;
}

void SetAsOption(std::string_view option, std::string_view setting, const Json& value, Options& options) {
  try {
    if (!value.is_null()) OptionNamed(option)->set(options, TextOfOptionValue(value));
  } catch (const Error& error) {
    Fail(error.kind(), "the setting {}: {}", setting, error.what());
  }
}

// Databricks's own variables may stand in for them.
void RequireWarehouseSettings(const Json& settings) {
  const auto require = [&](const char* name, const char* variable) {
    if (!settings.contains(name) && std::getenv(variable) == nullptr &&
        std::getenv("DATABRICKS_CONFIG_PROFILE") == nullptr)
      Fail(ErrorKind::kUsage,
           "the setting {} is missing. A warehouse needs http_path, and access_token or, with auth_type oauth_m2m, "
           "client_id and client_secret",
           name);
  };
  require("http_path", "DATABRICKS_WAREHOUSE_ID");
  const bool has_client = settings.contains("client_id") || std::getenv("DATABRICKS_CLIENT_ID") != nullptr;
  if (MemberOr<std::string>(settings, "auth_type",
                            has_client && !settings.contains("access_token") ? "oauth_m2m" : "pat") == "pat") {
    require("access_token", "DATABRICKS_TOKEN");
  } else {
    require("client_id", "DATABRICKS_CLIENT_ID");
    require("client_secret", "DATABRICKS_CLIENT_SECRET");
  }
}

// Empty if there is none.
std::string SettingForFlag(const std::string& flag) {
  if (flag == "no-validate") return "validate_records: false";
  if (flag == "retain-dropped") return "schema_creation_parameters.retention_days";
  if (flag == "no-audit") return "audit: false";
  if (flag == "warehouse") return "http_path";
  if (const auto setting = std::ranges::find(SingerSettingTable(), flag, &SingerSetting::option);
      setting != SingerSettingTable().end())
    return setting->name;
  const OptionSpec* spec = OptionNamed(flag);
  return spec != nullptr && IsStreamOption(*spec) ? "streams.STREAM." + Conform(flag) : "";
}

}  // namespace

Options ReadSingerSettings(const Names& sources) {
  const Json settings = GatherSettings(sources);
  const auto text = [&](const char* name) { return MemberOr<std::string>(settings, name, ""); };
  const auto member = [](const Json& object, const char* name) { return MemberOr(object, name, Json()); };
  const Json batch_root = member(member(member(settings, "batch_config"), "storage"), "root");
  if (!batch_root.is_null() && !batch_root.is_string())
    Fail(ErrorKind::kUsage, "the setting batch_config.storage.root must be of type string");
  Options options{
      .databricks = {.host = text("server_hostname"),
                     .warehouse = text("http_path"),
                     .catalog = text("catalog"),
                     .auth_type = text("auth_type"),
                     .token = text("access_token"),
                     .client_id = text("client_id"),
                     .client_secret = text("client_secret"),
                     .default_volume = "meltano_staging",
                     .may_go_inline = true},
      .source = {.format = Format::kSinger, .skip_validation = !MemberOr(settings, "validate_records", true)},
      .singer = {.is_target = true,
                 .hard_delete = MemberOr(settings, "hard_delete", false),
                 .activates_versions = MemberOr(settings, "process_activate_version_messages", true),
                 .cleans_up_batch_files = MemberOr(settings, "clean_up_batch_files", true),
                 .batch_root = batch_root.is_null() ? "" : batch_root.get<std::string>()},
      .table = {.cluster_by = Names(), .mode_follows_key = true}};
  for (const SingerSetting& setting : SingerSettingTable()) {
    if (!setting.option.empty())
      SetAsOption(setting.option, setting.name, member(settings, setting.name.c_str()), options);
  }
  SetAsOption("retain-dropped", "schema_creation_parameters.retention_days",
              member(member(settings, "schema_creation_parameters"), "retention_days"), options);

  if (options.destination.empty() && options.databricks.host.empty())
    Fail(ErrorKind::kUsage,
         "the settings name no place to load into. Give --config a file with server_hostname and http_path, or with "
         "destination");
  if (options.destination.empty()) {
    RequireWarehouseSettings(settings);
    options.destination = "databricks://";
  }
  if (settings.contains("audit")) options.run.audits = settings["audit"].get<bool>();
  if (options.run.pipeline.empty()) options.run.pipeline = "singer";
  FillFromEnvironment(options);
  if (text("load_method") == "append-only") options.table.mode = Mode::kAppend;
  if (text("load_method") == "overwrite") options.table.mode = Mode::kOverwrite;
  if (!MemberOr(settings, "flattening_enabled", false)) {
    options.transform.flattening_max_depth = 0;
  } else if (!settings.contains("flattening_max_depth")) {
    Fail(ErrorKind::kUsage,
         "the setting flattening_enabled needs flattening_max_depth. Say how many levels to flatten");
  }
  SetStreamOptions(MemberOr(settings, "streams", Json::object()), options);
  return options;
}

std::string WithSettingsForFlags(std::string_view message) {
  static const re2::RE2 advised_flag(R"((?s)(.*?(?:^| ))--([a-z][a-z-]*))");
  std::string text;
  for (std::string before, flag; re2::RE2::Consume(&message, advised_flag, &before, &flag);) {
    const std::string setting = SettingForFlag(flag);
    text.append(before).append(setting.empty() ? "--" : "the setting ").append(setting.empty() ? flag : setting);
  }
  return text.append(message);
}

}  // namespace lakeload
