#include "destination/lake/loads_in_log.h"

#include <algorithm>
#include <format>

#include "base/log.h"
#include "base/number_text.h"
#include "delta/commit.h"

namespace lakeload {

std::string LedgerFolder(const delta::Log& log, const std::string& table_id) {
  return std::format("{}/_lakeload/{}", log.folder(), PercentEncode(table_id));
}

std::string LedgerIdOf(const delta::Log& log) {
  const delta::Snapshot& table = log.latest().value();
  if (table.transactions.contains(std::string(kAppIdPrefix) + table.id())) return table.id();
  Names earlier;  // Of the applications whose ledgers are in this folder.
  for (const auto& [app_id, record] : table.transactions) {
    if (!app_id.starts_with(kAppIdPrefix)) continue;
    const std::string id = app_id.substr(kAppIdPrefix.size());
    if (!id.contains(':') && !log.store().List(LedgerFolder(log, id)).empty()) earlier.push_back(app_id);
  }
  if (earlier.empty()) return table.id();
  for (int64_t version = table.version; version >= 0; --version) {
    const std::optional<std::vector<Json>> actions = log.ReadCommit(version);
    if (!actions) break;
    const auto operation = MemberOr<std::string>(delta::CommitInfoOf(*actions), "operation", "");
    if (operation.starts_with("CREATE") || operation.starts_with("REPLACE TABLE")) return table.id();
    for (const Json& action : *actions) {
      const auto app_id = MemberOr<std::string>(MemberOr(action, "txn", Json()), "appId", "");
      if (std::ranges::contains(earlier, app_id)) return app_id.substr(kAppIdPrefix.size());
    }
  }
  const auto loads = [&](const std::string& app_id) { return table.TransactionVersion(app_id); };
  std::string id = std::ranges::max(earlier, {}, loads).substr(kAppIdPrefix.size());
  Warn(
      "another writer has given {} a new id, and its log no longer shows how, so its earlier loads still count as "
      "landed. If the table was replaced, delete {} and run again",
      log.store().Locate(log.folder()), log.store().Locate(LedgerFolder(log, id)));
  return id;
}

std::optional<int64_t> LoadRestoredTo(const delta::Log& table) {
  bool was_restored = false;
  int64_t until_ms = INT64_MAX;
  for (int64_t version = table.latest().value().version; version >= 0; --version) {
    const std::optional<std::vector<Json>> actions = table.ReadCommit(version);
    if (!actions) return std::nullopt;
    const Json info = delta::CommitInfoOf(*actions);
    if (until_ms < INT64_MAX && MemberOr<int64_t>(info, "timestamp", 0) > until_ms) continue;
    const auto operation = MemberOr<std::string>(info, "operation", "");
    const auto number = MemberOr<int64_t>(MemberOr(info, "lakeload", Json()), "load", 0);
    if (number > 0 && operation != kAbandonOperation) return was_restored ? std::optional(number) : std::nullopt;
    if (operation != "RESTORE") continue;
    const auto parameter = [&](const char* name) {
      const Json value = MemberOr(MemberOr(info, "operationParameters", Json()), name, Json());
      return IntegerOf<int64_t>(value.is_string() ? value.get<std::string>() : value.dump());
    };
    const std::optional<int64_t> target = parameter("version");
    const std::optional<int64_t> time = parameter("datetime");
    if (!target && !time) return std::nullopt;
    was_restored = true;
    until_ms = time.value_or(INT64_MAX);
    if (target && *target < version) version = *target + 1;
  }
  return was_restored ? std::optional<int64_t>(0) : std::nullopt;
}

}  // namespace lakeload
