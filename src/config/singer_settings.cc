#include "config/singer_settings.h"

#include <fstream>

#include "base/error.h"
#include "base/json.h"
#include "config/option_table.h"

namespace lakeload {
namespace {

Json ReadSettingsFiles(const Names& files) {
  Json settings = Json::object();
  for (const std::string& path : files) {
    std::ifstream file(path);
    if (!file) Fail(ErrorKind::kUsage, "the settings file {} cannot be opened. Check --config", path);
    try {
      settings.update(Json::parse(file));
    } catch (const Json::parse_error& error) {
      // The parser's own message quotes the file, which holds secrets.
      Fail(ErrorKind::kUsage, "{} is not JSON: it goes wrong at byte {}", path, error.byte);
    } catch (const Json::type_error&) {
      Fail(ErrorKind::kUsage, "{} must hold one JSON object of settings", path);
    }
  }
  return settings;
}

// Empty when it is not set.
std::string SettingText(const Json& settings, const char* name) {
  const Json value = MemberOr(settings, name, Json(""));
  return value.is_string() ? value.get<std::string>() : Dump(value);
}

void SetAsOption(std::string_view option, std::string_view setting, const std::string& value, Options& options) {
  try {
    if (!value.empty()) std::ranges::find(OptionTable(), option, &OptionSpec::name)->set(options, value);
  } catch (const Error& error) {
    Fail(error.kind(), "the setting {}: {}", setting, error.what());
  }
}

}  // namespace

Options ReadSingerSettings(const Names& files) {
  const Json settings = ReadSettingsFiles(files);
  const auto text = [&](const char* name) { return SettingText(settings, name); };
  for (const char* name : {"add_record_metadata", "flattening_enabled", "hard_delete", "stream_maps"}) {
    if (!std::ranges::contains(Names{"", "false", "{}"}, text(name))) {
      Fail(ErrorKind::kUsage, "lakeload does not honour the setting {}, so nothing was loaded. Remove it", name);
    }
  }

  Options options{.destination = text("destination"),
                  .databricks = {.host = text("server_hostname"),
                                 .warehouse = text("http_path"),
                                 .catalog = text("catalog"),
                                 .auth_type = text("auth_type"),
                                 .token = text("access_token"),
                                 .client_id = text("client_id"),
                                 .client_secret = text("client_secret"),
                                 .staging = text("staging"),
                                 .default_volume = "meltano_staging",
                                 .may_go_inline = true},
                  .source = {.format = Format::kSinger, .skip_validation = text("validate_records") == "false"},
                  .table = {.cluster_by = Names(), .mode_follows_key = true}};
  if (options.destination.empty() && options.databricks.host.empty()) {
    Fail(ErrorKind::kUsage,
         "the settings name no place to load into. Set server_hostname and http_path, or destination");
  }
  if (options.destination.empty()) options.destination = "databricks://";

  const std::string method = text("load_method");
  if (!std::ranges::contains(Names{"", "upsert", "append-only", "overwrite"}, method)) {
    Fail(ErrorKind::kUsage, "the setting load_method: \"{}\" is not one of: upsert, append-only, overwrite",
         Excerpt(method));
  }
  if (method == "append-only") options.table.mode = Mode::kAppend;
  if (method == "overwrite") options.table.mode = Mode::kOverwrite;
  SetAsOption("schema", "default_target_schema", text("default_target_schema"), options);
  SetAsOption("load-id", "load_id", text("load_id"), options);
  SetAsOption("landing-table", "landing_table", text("landing_table"), options);
  SetAsOption("commit-rows", "batch_size_rows", text("batch_size_rows"), options);
  SetAsOption("retain-dropped", "schema_creation_parameters.retention_days",
              SettingText(MemberOr(settings, "schema_creation_parameters", Json()), "retention_days"), options);
  return options;
}

}  // namespace lakeload
