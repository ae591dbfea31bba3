#include "load/report.h"

namespace lakeload {

std::string NamedAlert(const TableReport& table, const Alert& alert) {
  return table.table.name.empty() ? alert.message : std::format("{}: {}", table.table.ToString(), alert.message);
}

Json AlertsToJson(const std::vector<Alert>& alerts) {
  Json json = Json::array();
  for (const Alert& alert : alerts) json.push_back({{"expectation", alert.expectation}, {"message", alert.message}});
  return json;
}

std::vector<Alert> AlertsFromJson(const Json& json) {
  std::vector<Alert> alerts;
  for (const Json& alert : json)
    alerts.push_back({alert.at("expectation").get<std::string>(), alert.at("message").get<std::string>()});
  return alerts;
}

Json ReportToJson(const LoadReport& report) {
  Json json = {{"load_id", report.load_id.empty() ? Json() : Json(report.load_id)}, {"tables", Json::array()}};
  for (const TableReport& table : report.tables) {
    const bool failed = table.status == LoadStatus::kFailed;
    Json entry = {{"table", table.table.name.empty() ? Json() : Json(table.table.ToString())},
                  {"status", kLoadStatusNames[std::to_underlying(table.status)]},
                  {"error", failed ? Json(table.detail) : Json()}};
    entry.update(table.counts.ToJson());
    entry["version"] = JsonOrNull(table.version);
    entry["note"] = failed || table.detail.empty() ? Json() : Json(table.detail);
    if (!table.sql.empty()) entry["sql"] = table.sql;
    if (!table.alerts.empty()) entry["alerts"] = AlertsToJson(table.alerts);
    json["tables"].push_back(std::move(entry));
  }
  json["error"] = report.error ? Json(report.error->what()) : Json();
  return json;
}

}  // namespace lakeload
