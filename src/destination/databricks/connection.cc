#include "destination/databricks/connection.h"

#include <cstdlib>
#include <fstream>
#include <map>

#include <re2/re2.h>

#include "base/environment.h"
#include "base/error.h"
#include "base/secrets.h"

namespace lakeload::databricks {
namespace {

// Under the names that a profile gives them. None is empty.
using Settings = std::map<std::string, std::string>;

std::string SettingOf(const Settings& settings, const std::string& name) {
  const auto found = settings.find(name);
  return found == settings.end() ? "" : found->second;
}

void Note(Settings& settings, const std::string& name, std::string_view value) {
  if (!Trim(value).empty()) settings[name] = Trim(value);
}

// "sql/1.0/warehouses/ID?o=WORKSPACE", or a bare id.
void NoteWarehouse(Settings& settings, const std::string& text) {
  std::string id;
  if (Trim(text).empty()) return;
  if (text.contains("sql/protocolv1/")) {
    Fail(ErrorKind::kUsage,
         "the HTTP path is that of an all-purpose cluster, which cannot take lakeload's statements. Use a SQL "
         "warehouse's");
  }
  if (!re2::RE2::FullMatch(Trim(text), R"((?:.*(?:warehouses|endpoints)/)?([\w-]+)/?(?:[?&].*)?)", &id)) {
    Fail(ErrorKind::kUsage, "the warehouse must be an id, or an HTTP path such as /sql/1.0/warehouses/ID");
  }
  settings["warehouse_id"] = id;
  if (re2::RE2::PartialMatch(text, R"([?&]o=(\d+))", &id)) settings["workspace_id"] = id;
}

void NoteHost(Settings& settings, const std::string& text) {
  std::string scheme;
  std::string name;
  std::string port;
  if (Trim(text).empty()) return;
  if (!re2::RE2::FullMatch(Lower(Trim(text)), R"((https?://)?([\w.-]+|\[[0-9a-f:]+\])(:\d+)?(?:[/?#].*)?)", &scheme,
                           &name, &port)) {
    Fail(ErrorKind::kUsage,
         "the Databricks host is not valid. Give a name such as dbc-1234.cloud.databricks.com, with no user or "
         "password in it");
  }
  settings["host"] = name + (port == ":443" ? "" : port);
  Note(settings, "scheme", scheme);
  if (std::string id; re2::RE2::PartialMatch(text, R"([?&]o=(\d+))", &id)) settings["workspace_id"] = id;
}

// "HOST[:PORT][/SCHEMA][;KEY=VALUE]..."
Settings FromJdbcUrl(std::string_view rest) {
  const Names parts = Split(rest, ';');
  Settings pairs;
  for (const std::string_view part : parts | std::views::drop(1)) {
    if (const size_t equals = part.find('='); equals != std::string::npos)
      Note(pairs, Lower(Trim(part.substr(0, equals))), part.substr(equals + 1));
  }
  Settings settings;
  const std::string place = parts.empty() ? "" : parts[0];
  NoteHost(settings, place);
  std::string schema;
  if (!re2::RE2::FullMatch(place, R"([^/?]*(?:/([^/?=\s]*))?(?:\?o=\d+)?\s*)", &schema)) {
    Fail(ErrorKind::kUsage,
         "a JDBC URL must start jdbc:databricks://HOST[:PORT][/SCHEMA], with a ; before each setting");
  }
  Note(settings, "schema", schema);
  if (SettingOf(pairs, "ssl") == "0") settings["scheme"] = "http://";
  NoteWarehouse(settings, SettingOf(pairs, "httppath"));
  for (const auto& [key, name] :
       {std::pair("conncatalog", "catalog"), std::pair("connschema", "schema"), std::pair("pwd", "token"),
        std::pair("password", "token"), std::pair("auth_accesstoken", "token"),
        std::pair("oauth2clientid", "client_id"), std::pair("oauth2secret", "client_secret")}) {
    // The workspace hands out URLs with placeholders such as <personal-access-token>.
    if (const std::string value = SettingOf(pairs, key); !value.starts_with('<')) Note(settings, name, value);
  }
  if (const std::string flow = SettingOf(pairs, "auth_flow");
      SettingOf(pairs, "authmech") == "11" && flow != "0" && !flow.empty()) {
    if (flow != "1") {
      Fail(ErrorKind::kUsage,
           "the JDBC URL asks for Auth_Flow={}, which lakeload does not do. Use a token (AuthMech=3) or a service "
           "principal (AuthMech=11;Auth_Flow=1)",
           flow.substr(0, 1));
    }
    settings["auth_type"] = "oauth-m2m";
  }
  return settings;
}

// "[HOST][/CATALOG][?warehouse=ID]"
Settings FromUrl(std::string_view url) {
  const std::string_view rest = url.substr(url.find("://") + 3);
  if (Lower(url).starts_with("jdbc:")) return FromJdbcUrl(rest);
  std::string host;
  std::string catalog;
  std::string warehouse;
  if (!re2::RE2::FullMatch(rest, R"(([^/?]*)(?:/([^/?]*)/?)?(?:\?warehouse=([^&]+))?)", &host, &catalog, &warehouse)) {
    Fail(ErrorKind::kUsage,
         "the destination must be databricks://HOST/CATALOG, optionally with ?warehouse=ID. A schema goes in --schema, "
         "and credentials in DATABRICKS_TOKEN or a profile");
  }
  Settings settings;
  NoteHost(settings, host);
  Note(settings, "catalog", PercentDecode(catalog));
  NoteWarehouse(settings, PercentDecode(warehouse));
  return settings;
}

// `read` gives the value of a setting by its name in a profile.
Settings FromStandardNames(const std::function<std::string(const std::string&)>& read) {
  Settings settings;
  for (const char* name : {"token", "client_id", "client_secret", "auth_type", "workspace_id", "discovery_url"})
    Note(settings, name, read(name));
  NoteHost(settings, read("host"));
  NoteWarehouse(settings, read("warehouse_id"));
  return settings;
}

Settings FromEnvironment() {
  return FromStandardNames(
      [](const std::string& name) { return EnvironmentValue({("DATABRICKS_" + Upper(name)).c_str()}); });
}

// The named profile, which must exist, or else the file's default one, which need not.
Settings FromProfile(const std::string& name) {
  std::string path = EnvironmentValue({"DATABRICKS_CONFIG_FILE"});
  if (path.empty()) path = "~/.databrickscfg";
  if (path.starts_with("~/")) path.replace(0, 1, EnvironmentValue({"HOME"}));
  std::map<std::string, Settings> sections;
  std::ifstream file(path);
  std::string section;
  for (std::string line, key, value; std::getline(file, line);) {
    if (re2::RE2::PartialMatch(line, R"(^\x{FEFF}?\s*\[(.+)\])", &section)) {
      sections[section];
    } else if (re2::RE2::FullMatch(line, R"(\s*(\w+)\s*[=:](.*))", &key, &value)) {
      Note(sections[section], Lower(key), value);
    }
  }
  std::string chosen = name.empty() ? SettingOf(sections["__settings__"], "default_profile") : name;
  if (!chosen.empty() && !sections.contains(chosen)) {
    Fail(ErrorKind::kUsage, "{} has no profile {}. Check --profile and DATABRICKS_CONFIG_PROFILE", path, chosen);
  }
  if (chosen.empty()) chosen = "DEFAULT";
  return FromStandardNames([&](const std::string& key) { return SettingOf(sections[chosen], key); });
}

Settings FromOptions(const DatabricksOptions& options) {
  const Settings given = {
      {"host", options.host},           {"warehouse_id", options.warehouse},      {"token", options.token},
      {"client_id", options.client_id}, {"client_secret", options.client_secret}, {"auth_type", options.auth_type}};
  Settings settings = FromStandardNames([&](const std::string& name) { return SettingOf(given, name); });
  Note(settings, "catalog", options.catalog);
  return settings;
}

bool HasCredentials(const Settings& settings) { return settings.contains("token") || settings.contains("client_id"); }

void FillFrom(Settings& settings, Settings lower) {
  // The first place that gives one kind of credential settles the kind.
  if (settings.contains("token") != settings.contains("client_id"))
    settings.emplace("auth_type", settings.contains("token") ? "pat" : "oauth-m2m");
  if (settings.contains("host") && settings["host"] != SettingOf(lower, "host")) lower.erase("scheme");
  settings.merge(lower);
}

Settings Gather(const Options& options) {
  Settings settings = FromOptions(options.databricks);
  FillFrom(settings, FromUrl(Trim(options.destination)));
  if (!options.databricks.profile.empty()) FillFrom(settings, FromProfile(options.databricks.profile));
  FillFrom(settings, FromEnvironment());
  if (!options.databricks.profile.empty()) return settings;
  if (const std::string profile = EnvironmentValue({"DATABRICKS_CONFIG_PROFILE"}); !profile.empty()) {
    FillFrom(settings, FromProfile(profile));
  } else if (!HasCredentials(settings)) {
    // A profile that nobody named is never used for another host than its own.
    const Settings fallback = FromProfile("");
    if (!settings.contains("host") || settings["host"] == SettingOf(fallback, "host")) FillFrom(settings, fallback);
  }
  return settings;
}

void ChooseCredentials(const Settings& settings, Connection& connection) {
  std::string kind = Replaced(Lower(SettingOf(settings, "auth_type")), '_', "-");
  if (kind.empty() && settings.contains("token") && settings.contains("client_id")) {
    Fail(ErrorKind::kUsage,
         "both a token and an OAuth client are set. Choose with DATABRICKS_AUTH_TYPE=pat or oauth-m2m");
  }
  if (kind.empty()) kind = settings.contains("client_id") ? "oauth-m2m" : "pat";
  if (kind == "pat") {
    connection.token = SettingOf(settings, "token");
  } else if (kind == "oauth-m2m") {
    connection.client_id = SettingOf(settings, "client_id");
    connection.client_secret = SettingOf(settings, "client_secret");
  } else {
    Fail(ErrorKind::kUsage, "the auth type {} is not one that lakeload has. Use pat or oauth-m2m", Excerpt(kind));
  }
  if (connection.token.empty() && (connection.client_id.empty() || connection.client_secret.empty())) {
    Fail(ErrorKind::kUsage,
         "there are no credentials for {}. Set DATABRICKS_TOKEN, or DATABRICKS_CLIENT_ID and DATABRICKS_CLIENT_SECRET, "
         "or name a --profile",
         connection.host);
  }
}

}  // namespace

Connection ResolveConnection(const Options& options) {
  Settings settings = Gather(options);
  RegisterSecret(SettingOf(settings, "token"));
  RegisterSecret(SettingOf(settings, "client_secret"));
  if (!settings.contains("host")) {
    Fail(ErrorKind::kUsage,
         "no Databricks host is given. Write --dest databricks://HOST/CATALOG, set DATABRICKS_HOST, or name a "
         "--profile");
  }
  settings.emplace("scheme", "https://");
  Connection connection{.host = settings["scheme"] + settings["host"],
                        .workspace_id = SettingOf(settings, "workspace_id"),
                        .warehouse_id = SettingOf(settings, "warehouse_id"),
                        .catalog = Lower(SettingOf(settings, "catalog")),
                        .schema = SettingOf(settings, "schema"),
                        .discovery_url = SettingOf(settings, "discovery_url")};
  ChooseCredentials(settings, connection);
  return connection;
}

}  // namespace lakeload::databricks
